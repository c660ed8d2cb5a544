import type { Hint } from "../../kernel/log/hints.ts";
import type { ExplainedKill } from "./kubernetes/explain-reported.ts";
import type { TextForm } from "./text-form.ts";

/** What the input says of kills. `no-kill` is only for a form that was read whole. */
export type Conclusion = "kill" | "possible-kill" | "no-kill" | "cannot-tell" | "not-recognised";

const SIGNS: Record<Hint, string> = {
  "systemd-oomd": "systemd-oomd",
  earlyoom: "earlyoom",
  eviction: "a kubelet eviction",
  "exit-137": "exit code 137, which is a SIGKILL from the OOM killer or from something else",
  probe: "a failed liveness probe",
  talos: "Talos's OOM controller",
  "no-killable": "an OOM with no killable process",
  "unfinished-report": "a report that ends before it names a victim",
};
const COLLECT =
  "Give explain the node's kernel log (`journalctl -k` or `dmesg`), or the output of `kubectl describe pod POD`.";
const COLLECT_LOG = "Give explain the node's kernel log: `ssh NODE journalctl -k | oomlab explain -`.";
const CANNOT_SHOW = {
  journal: "is a log without the kernel's messages",
  events: "lists Events, and most OOM kills make no Event",
  "pod-table": "lists pods, and the list does not say why a container restarted",
  objects: "has no Pod with a status",
};

/** What to say of an input that has no report of the kernel's. */
export function concludeWithoutReport(
  name: string,
  { form, unreadLine }: TextForm,
  hints: readonly Hint[],
  explained: readonly ExplainedKill[],
): { conclusion: Conclusion; message: string } {
  const reported = explained.filter(({ killer }) => killer !== undefined);
  const kill = reported.find(({ killer, isCertain }) => killer === "kernel" && isCertain);
  if (kill)
    return {
      conclusion: "kill",
      message: `${name} shows an OOM kill, but not the kernel's report of it. For that, run: ${kill.command}`,
    };
  if (reported.length > 0) {
    const isCertain = reported.some((one) => one.isCertain);
    return {
      conclusion: isCertain ? "kill" : "possible-kill",
      message: `${name} shows a ${isCertain ? "" : "possible "}kill, but no report from the kernel's OOM killer.`,
    };
  }
  if (explained.length > 0 && form !== "kernel-log")
    return {
      conclusion: "cannot-tell",
      message: `${name} shows pressure on a node, but not whether the kernel killed a process there. ${COLLECT_LOG}`,
    };
  const signs = hints.length > 0 ? [`It shows signs of ${hints.map((hint) => SIGNS[hint]).join("; ")}.`] : [];
  const say = (conclusion: Conclusion, first: string, last: string): ReturnType<typeof concludeWithoutReport> => ({
    conclusion,
    message: [first, ...signs, last].join(" "),
  });
  const undecided = `oomlab cannot tell whether there was an OOM kill: ${name}`;
  if (hints.includes("unfinished-report") || hints.includes("no-killable"))
    return say("cannot-tell", `${name} shows that memory ran out, but names no victim.`, COLLECT_LOG);
  if (form === undefined) return say("not-recognised", `${undecided} is in a form that is not recognised.`, COLLECT);
  if (unreadLine !== undefined) {
    const where = unreadLine > 0 ? `on line ${unreadLine}` : "in a message";
    return say("cannot-tell", `${undecided} mentions an OOM ${where}, in words that are not recognised.`, COLLECT_LOG);
  }
  if (form === "kernel-log")
    return say(
      "no-kill",
      `${name} has no kill by the kernel's OOM killer.`,
      "Check that the log covers the time of the death. After a reboot, use `journalctl -k -b -1`.",
    );
  if (form !== "pod") return say("cannot-tell", `${undecided} ${CANNOT_SHOW[form]}.`, COLLECT);
  if (hints.includes("exit-137")) return say("cannot-tell", `${undecided} has no OOMKilled status.`, COLLECT_LOG);
  return say(
    "no-kill",
    `${name} has no kill in a Pod's status.`,
    `A status keeps only a container's last exit, and may miss the kill of a child process. ${COLLECT_LOG}`,
  );
}
