import type { Attribution, Explanation } from "../analysis/explain/explain.ts";
import type { ExplainResult } from "../analysis/explain/explain-log.ts";
import type { ReservationExceeded } from "../analysis/explain/outside-pods.ts";
import type { OomDomain } from "../kernel/oom-domain.ts";
import { formatBytes } from "../util/quantity.ts";
import { plural } from "../util/text.ts";
import { renderReportedKill } from "./reported-kill-text.ts";
import { formatTable, groupDigits, type Paint } from "./text.ts";

const MOST_CANDIDATES_SHOWN = 8;

const OPENINGS: Record<Exclude<OomDomain, "container">, string> = {
  pod: "The pod reached its own memory limit, so only its containers were candidates.",
  pods: "The pods' cgroup reached its limit, so all the node's pods were candidates.",
  "node-cgroup": "The cgroup that holds the whole node reached its limit.",
  cgroup: "A cgroup reached its limit. The log does not show it to be a pod's.",
  node: "The whole machine ran out of memory.",
  numa: "Memory ran out within a cpuset or a NUMA policy, not on the whole machine.",
  unknown: "The log does not say where memory ran out.",
};

export function renderExplanations({ events, kubernetes, pressure, message }: ExplainResult, paint: Paint): string {
  const ofKernel = events.map((event, index) => {
    const { victim, firstLine, timestamp, kernelVersion } = event;
    const where = [`line ${firstLine}`, timestamp, kernelVersion && `Linux ${kernelVersion}`]
      .filter(Boolean)
      .join(", ");
    const title = `${paint(`Kill ${index + 1} of ${events.length}: ${victim.name}, pid ${victim.pid}`, "bold")} ${paint(`(${where})`)}`;
    return [title, "", ...renderBody(event, paint).map((line) => line && `  ${line}`), ""].join("\n");
  });
  const reported = [...kubernetes, ...pressure].map((kill) => renderReportedKill(kill, paint));
  return [...ofKernel, ...reported, ...(message && kubernetes.length === 0 ? [`${paint(message)}\n`] : [])].join("\n");
}

function renderBody(event: Explanation, paint: Paint): string[] {
  const { victim, inversion, whatIf, advice, killedPids, reservationExceeded } = event;
  const labelled = (label: string, text: string | false | null): string[] =>
    text ? [`${paint(label.padEnd(11), "dim")}${paint(text)}`] : [];
  const answers = new Map([
    [true, "yes"],
    [false, "no"],
    [null, "cannot tell"],
  ]);
  const aboutPods = victim.podUid !== null || whatIf.length > 0;
  return [
    paint(describePlace(event)),
    "",
    ...(event.candidates.length > 0 ? candidateTable(event, paint) : unrankedTable(event, paint)),
    ...labelled("memory", describeTotal(event)),
    ...labelled(
      "badness",
      event.candidates.length > 0 &&
        "the kernel's score, in pages: a process's memory plus what its oom_score_adj counts as. The highest dies",
    ),
    ...labelled("model", describeAgreement(event)),
    ...labelled("chosen", describeChosen(event)),
    ...labelled("victim", describeVictim(event)),
    ...labelled("size", event.candidates.length === 0 && describeSize(event)),
    ...labelled(
      "also dead",
      killedPids.length > 1 &&
        `the kernel also killed ${plural(killedPids.length - 1, "other process", "other processes")} in the victim's own cgroup`,
    ),
    ...labelled("request", describeRequest(event)),
    ...labelled("inversion", aboutPods && `${answers.get(inversion.answer)}: ${inversion.reason}`),
    ...labelled(
      "",
      aboutPods && "(in an inversion, a container within its request dies while another is above its own request)",
    ),
    ...describeWhatIfs(event).flatMap((text) => labelled("predicted", text)),
    ...advice.flatMap((text) => labelled("advice", text)),
    ...labelled("reserved", reservationExceeded && describeReservation(reservationExceeded)),
    ...labelled("try", reservationExceeded?.leakCommand ?? null),
  ];
}

function describeReservation({ node, reservedBytes, leastSystemBytes, hugePageBytes }: ReservationExceeded): string {
  const hugePages = hugePageBytes > 0 ? `, of which ${formatBytes(hugePageBytes)} was huge pages` : "";
  const reserved =
    reservedBytes > 0 ? `only ${formatBytes(reservedBytes)} (assuming the default eviction threshold)` : "nothing";
  return `At least ${formatBytes(leastSystemBytes)} was used outside pods${hugePages}, and Node ${node} reserves ${reserved}. So the whole node runs out before the pods reach their limit. Raise kubeReserved or systemReserved, or use less outside pods.`;
}

function describePlace({ place, isForced, isAtOwnLimit }: Explanation): string {
  if (isForced) return "This kill was forced; memory had not run out.";
  if (place === "container" || isAtOwnLimit)
    return `No formula would have helped: the ${place} reached its own memory limit.`;
  return OPENINGS[place];
}

function candidateTable({ candidates, victim }: Explanation, paint: Paint): string[] {
  const shown = candidates.filter(({ pid }, rank) => rank < MOST_CANDIDATES_SHOWN || pid === victim.pid);
  return tableOf(
    ["pid", "memory", "oom_score_adj", "badness"],
    candidates.length,
    paint,
    shown.map(({ name, pid, bytes, oomScoreAdj, points, attribution }) => [
      name,
      String(pid),
      formatBytes(bytes),
      String(oomScoreAdj),
      groupDigits(points),
      [pid === victim.pid && "<- victim", describeAttribution(attribution)].filter(Boolean).join(" "),
    ]),
  );
}

/** Badness cannot be computed without the total memory, so the rows are sorted by size. */
function unrankedTable({ tasks, victim }: Explanation, paint: Paint): string[] {
  if (tasks.length === 0) return [];
  const shown = tasks
    .toSorted((a, b) => b.residentPages - a.residentPages)
    .filter(({ pid }, rank) => rank < MOST_CANDIDATES_SHOWN || pid === victim.pid);
  return tableOf(
    ["pid", "resident", "oom_score_adj"],
    tasks.length,
    paint,
    shown.map(({ name, pid, residentBytes, residentPages, oomScoreAdj }) => [
      name,
      String(pid),
      residentBytes === null ? plural(residentPages, "page") : formatBytes(residentBytes),
      String(oomScoreAdj),
      pid === victim.pid ? "<- victim" : "",
    ]),
  );
}

function tableOf(figures: readonly string[], count: number, paint: Paint, rows: string[][]): string[] {
  const columns = [{ title: "process" }, ...figures.map((title) => ({ title, alignRight: true })), { title: "" }];
  const [title = "", ...lines] = formatTable(columns, rows);
  const hidden = count - rows.length;
  return [paint(title, "dim"), ...lines, ...(hidden > 0 ? [paint(`and ${hidden} more`, "dim")] : []), ""];
}

/** A chosen process that is not in the task table may have been a thread of the victim, and not its parent. */
function describeChosen({ chosenPid, chosenName, victim, tasks }: Explanation): string | false {
  return (
    chosenPid !== null &&
    chosenPid !== victim.pid &&
    `the kernel chose ${chosenName} (pid ${chosenPid}), and killed ${tasks.some(({ pid }) => pid === chosenPid) ? "its child " : ""}${victim.name} in its place`
  );
}

function describeSize({ victim: { residentBytes, oomScoreAdj } }: Explanation): string {
  const facts = [
    residentBytes !== null && `${formatBytes(residentBytes)} resident`,
    oomScoreAdj !== null && `oom_score_adj ${oomScoreAdj}`,
  ];
  return facts.filter(Boolean).join(", ");
}

function describeAttribution(attribution: Attribution): string | null {
  return attribution && `${attribution.container}${attribution.basis === "inferred" ? " (inferred)" : ""}`;
}

function describeTotal({ totalPages, pageSize, totalIsAssumed, swapBytes, swapInUse }: Explanation): string {
  if (totalPages === null || pageSize === null) return "unknown";
  if (totalIsAssumed && swapInUse)
    return `at least ${formatBytes(totalPages * pageSize)}, the cgroup's limit; the log does not say how much swap adds`;
  const note = totalIsAssumed
    ? ", assumed to be the cgroup's limit"
    : swapBytes
      ? `, of which ${formatBytes(swapBytes)} is swap`
      : "";
  return `${formatBytes(totalPages * pageSize)}${note}; one unit of oom_score_adj counts as ${formatBytes(Math.floor(totalPages / 1000) * pageSize)} of usage`;
}

function describeAgreement({ modelAgrees, marginBytes, candidates, quirk }: Explanation): string {
  if (modelAgrees === null) return `cannot tell: ${quirk ?? "the log lacks the task table or the total memory"}`;
  if (!modelAgrees)
    return `oomlab's own calculation picks ${candidates[0]?.name} (pid ${candidates[0]?.pid}), not the victim${quirk ? `: ${quirk}` : ""}`;
  return `oomlab's own calculation picks the same victim${marginBytes === null ? "" : `. The next process would have needed ${formatBytes(marginBytes)} more to die first`}`;
}

function describeVictim({ victim: { podUid, containerId, qos, attribution }, victimCgroup }: Explanation): string {
  if (podUid === null)
    return victimCgroup === null ? "the log does not give its cgroup" : `in no pod; its cgroup is ${victimCgroup}`;
  return [
    describeAttribution(attribution),
    qos,
    `pod ${podUid}`,
    containerId && `container ${containerId.slice(0, 13)}`,
  ]
    .filter(Boolean)
    .join(", ");
}

/** Formulas with one answer share a line. */
function describeWhatIfs({ whatIf }: Explanation): string[] {
  const formulasByAnswer = new Map<string, string[]>();
  for (const { formula, victimSpared, reason } of whatIf) {
    const answer = `${victimSpared === null ? "cannot tell, because " : ""}${reason}`;
    formulasByAnswer.set(answer, [...(formulasByAnswer.get(answer) ?? []), formula]);
  }
  return [...formulasByAnswer].map(
    ([answer, formulas]) =>
      `under the oom_score_adj ${formulas.length > 1 ? "formulas" : "formula"} ${new Intl.ListFormat("en-GB").format(formulas.map((name) => (name === "legacy" ? "legacy (today's kubelet)" : name)))}: ${answer}`,
  );
}

function describeRequest({ victim: { impliedRequest, impliedThousandths, oomScoreAdj } }: Explanation): string | null {
  const range = impliedRequest
    ? `${formatBytes(impliedRequest.least)} to ${formatBytes(impliedRequest.most)}`
    : impliedThousandths &&
      `${impliedThousandths.least / 10}% to ${impliedThousandths.most / 10}% of the node, whose capacity the log does not give`;
  return range && `the kubelet's formula (legacy) gives an oom_score_adj of ${oomScoreAdj} to a request of ${range}`;
}
