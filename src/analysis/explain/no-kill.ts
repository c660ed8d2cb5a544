import type { LogReading } from "../../kernel/log/read-log.ts";
import type { ExplainedKill } from "./kubernetes/explain-reported.ts";

const SIGNS: Record<LogReading["hints"][number], string> = {
  "systemd-oomd": "systemd-oomd",
  earlyoom: "earlyoom",
  eviction: "a kubelet eviction",
  "exit-137": "exit code 137, which any SIGKILL gives",
  probe: "a failed liveness probe",
  talos: "Talos's OOM controller",
  "no-killable": "an OOM with no killable process",
  "unfinished-report": "a report that ends before it names a victim",
};

export function describeNoKill(name: string, { hints }: LogReading, reported: readonly ExplainedKill[]): string {
  const byKernel = reported.find(({ killer }) => killer === "kernel");
  if (byKernel)
    return `${name} shows an OOM kill, but not the kernel's report of it. For that, run: ${byKernel.command}`;
  const others =
    hints.length > 0
      ? `It shows signs of ${hints.map((hint) => SIGNS[hint]).join("; ")}`
      : "Other usual killers are a kubelet eviction, a failed liveness probe, systemd-oomd and earlyoom";
  return `${name} has no kill by the kernel's OOM killer. ${others}.`;
}
