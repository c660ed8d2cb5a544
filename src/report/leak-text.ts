import { dump } from "js-yaml";
import type { LeakFix, LeakResult } from "../analysis/leak/leak.ts";
import { LEASE_SECONDS } from "../record/evidence.ts";
import { highest } from "../util/numbers.ts";
import { formatBytes } from "../util/quantity.ts";
import { plural } from "../util/text.ts";
import type { CellResult, TrialResult } from "../verdict/result.ts";
import { type Paint, VERDICT_STYLES } from "./text.ts";
import { describeEvent } from "./timeline.ts";

type Entry = [label: string, text: string];

const HEADLINES = {
  held: "SURVIVES",
  violated: "DOES NOT SURVIVE",
  inconclusive: "CANNOT TELL WHETHER THE NODE SURVIVES",
};

export function renderLeak(result: LeakResult, paint: Paint): string {
  const { verdict, reason, node, prediction, notReproduced, notes, run, control, fix } = result;
  const { reservedBytes, evictionThresholdBytes, runsOutFirst } = prediction;
  const threshold =
    evictionThresholdBytes > 0 ? `eviction below ${formatBytes(evictionThresholdBytes)}` : "no hard eviction threshold";
  const outside = node.systemBytes === null ? "" : `, ${formatBytes(node.systemBytes)} used outside pods`;
  const first = {
    node: "The whole node runs out first. ",
    pods: "The pods reach their shared limit (the capacity less the reservation) first. ",
  };
  const [plan] = run?.results.flatMap((cell) => cell.plan ?? []) ?? [];
  const entries: Entry[] = [
    ["Node", `${formatBytes(node.capacityBytes)}, ${formatBytes(reservedBytes)} reserved, ${threshold}${outside}`],
    ["Settings", `from ${node.source}`],
    ["Predicted", (runsOutFirst ? first[runsOutFirst] : "") + describeLimits(prediction)],
    ...(run?.results ?? []).map((cell): Entry => ["Observed", describeTrials(cell)]),
    ...(fix ? [] : control.map((cell): Entry => ["Control", `With an ample reservation: ${describeTrials(cell)}`])),
    ...(plan ? [["Method", describeGuest(plan)] as Entry] : []),
    ...(notReproduced.length > 0
      ? [["Left out", `oomlab does not reproduce ${notReproduced.join(", ")}.`] as Entry]
      : []),
    ...notes.map((note): Entry => ["Note", note]),
  ];
  const layOut = (some: Entry[]): string[] => some.map(([label, text]) => paint(label.padEnd(11), "dim") + paint(text));
  const headline = run || verdict !== "held" ? HEADLINES[verdict] : "PREDICTED";
  const isRisky = !fix && runsOutFirst === "node";
  const lines = [
    ...layOut(entries),
    "",
    `${paint(headline, "bold", VERDICT_STYLES[verdict])}: ${paint(reason)}.`,
    ...(isRisky ? ["Add --fix for settings that protect this node."] : []),
    ...(fix ? ["", ...layOut(listFixEntries(fix, control)), "", ...fragmentOf(fix).map((line) => paint(line))] : []),
    ...(run ? ["", paint(`Evidence and report.html: ${run.directory}`, "dim")] : []),
  ];
  return `${run ? "\n" : ""}${lines.join("\n")}\n`;
}

function describeLimits(prediction: LeakResult["prediction"]): string {
  const { reservedBytes, protectedUpToBytes, fastestCaughtBytesPerSecond, runsOutFirst } = prediction;
  return [
    protectedUpToBytes > 0
      ? `The reservation is enough for at most ${formatBytes(protectedUpToBytes)} outside pods, because the kernel keeps ${formatBytes(reservedBytes - protectedUpToBytes)} of the reserved memory free.`
      : `${reservedBytes > 0 ? "The reservation does not cover the memory that the kernel keeps free" : "Nothing is reserved"}, so a leak always exhausts the whole node.`,
    fastestCaughtBytesPerSecond > 0
      ? `${runsOutFirst === "pods" ? "Eviction always catches" : "Only with a large enough reservation would eviction always catch"} a leak of up to ${formatBytes(fastestCaughtBytesPerSecond)} a second.`
      : "The kubelet never evicts for memory.",
  ].join(" ");
}

/** Tells the worst valid trial in full, and counts the others. */
function describeTrials({ plan, trials, reason }: CellResult): string {
  const valid = trials.filter((trial) => trial.valid);
  const hung = valid.filter(({ nodeStayedReady }) => !nodeStayedReady);
  const shown = hung[0] ?? valid.find(({ outcome }) => outcome === "broken") ?? valid[0];
  if (!plan || !shown) return `No trial was valid: ${reason}.`;
  const events = shown.timeline
    .filter(({ event }) => ["growth", "kill", "eviction", "not-ready"].includes(event))
    .map((one) => describeEvent(plan, one) + (one.seconds ? ` after ${Math.round(one.seconds)} s` : ""));
  const stall = highest(valid.map(({ longestStallSeconds = 0 }) => longestStallSeconds));
  const count = valid.length > 1 ? ` in ${valid.length - hung.length} of ${plural(valid.length, "trial")}` : "";
  return [
    `${events.join(", then ")}.`,
    describeShortage(shown),
    ...(hung.length === 0 || count ? [`The node stayed Ready${count}.`] : []),
    hung.length > 0
      ? `The kubelet did not renew its lease for ${LEASE_SECONDS} s, and the trial ended there.`
      : stall < 1
        ? "The kubelet never stalled."
        : `The kubelet's longest stall was ${Math.round(stall)} s.`,
  ]
    .flat()
    .join(" ");
}

function describeShortage({ killer, mechanism, shortage }: TrialResult): string[] {
  const places: Record<string, string> = {
    node: "The whole node ran out.",
    pods: "The pods had reached their shared limit.",
  };
  return [
    (killer === null ? "Neither the kernel nor the kubelet stopped the leak." : places[mechanism ?? ""]) ?? [],
    shortage?.hasReachedDaemons
      ? `The daemons had to read ${formatBytes(shortage.rereadBytes)} of their programs from the disk again.`
      : [],
  ].flat();
}

function describeGuest({ node, method }: NonNullable<CellResult["plan"]>): string {
  const pods = "In a local VM, one pod with no request and no limit leaked beside three small pods";
  if (!node.paging)
    return `${pods}, at true size. The pods' limit comes well before the node runs out, so the disk and the daemons' memory played no part.`;
  const size = formatBytes(node.nodeMemoryBytes ?? 0);
  const cut =
    method === "cut-down"
      ? ` To fit this machine, the VM had ${size}. Only the pods had less memory than on the real node.`
      : "";
  return `${pods}, in real memory. All programs were paged from a disk of ${node.paging.diskIops} IOPS.${cut}`;
}

function listFixEntries(
  { prediction, allocatableCostBytes, whereToApply, confirmed }: LeakFix,
  control: CellResult[],
): Entry[] {
  const cost = `${allocatableCostBytes < 0 ? "gives the pods back" : "costs"} ${formatBytes(Math.abs(allocatableCostBytes))} of allocatable memory`;
  const open = control.find(({ verdict }) => verdict !== "held");
  return [
    [
      "Fix",
      `Reserve ${formatBytes(prediction.reservedBytes)} in kubeReserved and systemReserved together, and evict below ${formatBytes(prediction.evictionThresholdBytes)}. This ${cost}.`,
    ],
    ["Predicted", describeLimits(prediction)],
    ...control.map((cell): Entry => ["Observed", `With the fix: ${describeTrials(cell)}`]),
    [
      "Confirmed",
      confirmed
        ? "Yes: with the fix, the test node survived. Give --trials for more evidence."
        : `No: ${open?.reason ?? "nothing was run"}.`,
    ],
    ["Apply", whereToApply ?? "Merge this fragment into the kubelet's configuration file, and restart the kubelet."],
  ];
}

function fragmentOf({ kubeletConfiguration }: LeakFix): string[] {
  const advice = "# Keep the other entries that your nodes have in these fields, such as cpu and nodefs.available.";
  return [advice, ...dump(kubeletConfiguration).trimEnd().split("\n")];
}
