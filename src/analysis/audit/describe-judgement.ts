// Turns the model's judgement of a container into a finding, or into the reason why the container was not judged.

import { COLLECT_COMMAND } from "../../manifests/usage/process-table.ts";
import { findRunawayLimit } from "../../model/check-fix.ts";
import type { RankedProcess } from "../../model/node.ts";
import type { Threat } from "../../model/outlook.ts";
import type { ScoredContainer, ScoredPod } from "../../model/score.ts";
import { containerBadness } from "../../model/simulate.ts";
import { type Doubt, hasDoubt, type JudgedNode, type Judgement, type State } from "../../model/unknowns.ts";
import { highest, sum } from "../../util/numbers.ts";
import { formatBytes } from "../../util/quantity.ts";
import { listSome } from "../../util/spelling.ts";
import { systemBytesOf } from "../../workload/model-node.ts";
import { type AuditContainer, type AuditNode, locate } from "./audit-node.ts";
import type { Finding } from "./audit-result.ts";

export type Scored = ScoredContainer<AuditContainer>;
export type NodeThreat = Threat<State<AuditContainer>>;

const MOST_NAMED = 3;
const MOST_GROWERS_LISTED = 10;

const COLLECT_METRICS = "kubectl get --raw /api/v1/nodes/NODE/proxy/metrics/cadvisor > usage.prom";
const PASS_TABLE = `Pass the node's process table to --usage: ${COLLECT_COMMAND}`;

/** Each takes the containers that the doubt is about. `NODE` stands for the name of their node. */
const DOUBT_REASONS: Record<Doubt, (names: string) => string> = {
  usage: (names) => `nothing gives the usage of ${names}. ${PASS_TABLE}`,
  processes: (names) => `nothing gives the number of processes in ${names}. ${PASS_TABLE}`,
  resize: (names) =>
    `${names} was resized with no restart, and may still have the oom_score_adj of its old request. ${PASS_TABLE}`,
  volume: (names) =>
    `${names} can fill a memory-backed volume while its processes stay small. Give that emptyDir a lower sizeLimit`,
  "process-sizes": (names) => `the answer depends on the size of each process in ${names}. ${PASS_TABLE}`,
  resident: (names) => `the usage of ${names} may be page cache, which the OOM killer does not count. ${PASS_TABLE}`,
  "working-set": (names) => `nothing gives the working set of ${names}. ${PASS_TABLE}`,
};

/** What a doubt means where the containers are already in a process table. */
const TABLE_DOUBT_REASONS: Partial<typeof DOUBT_REASONS> = {
  resize: (names) =>
    `${names} runs with an oom_score_adj that its request does not give. If its own process set that value, another formula would not change it. Restart the container, and collect the table again: ${COLLECT_COMMAND}`,
  "process-sizes": (names) =>
    `a process in ${names} may be larger than the table shows, because of swap or a higher peak. Collect a table at the peak: ${COLLECT_COMMAND}`,
  resident: (names) =>
    `the answer depends on how much memory the processes of ${names} share. Also pass this file to --usage: ${COLLECT_METRICS}`,
};

export function doubtWriter(
  { name, containers }: AuditNode,
  judged: JudgedNode<AuditContainer>,
): (scored: Scored, judgement: Extract<Judgement<AuditContainer>, { status: "not-judged" }>) => string {
  const namesOf = (some: readonly AuditContainer[]): string =>
    listSome([...new Set(some.map((one) => one.described.ownerContainer))], MOST_NAMED);
  const onNode = (text: string): string => text.replaceAll("NODE", () => name);
  const reasonOf = (doubt: Doubt, some: readonly AuditContainer[]): string =>
    onNode(((some.every(({ shape }) => shape) && TABLE_DOUBT_REASONS[doubt]) || DOUBT_REASONS[doubt])(namesOf(some)));
  const reasonsOnNode = new Map<Doubt, string>();
  return (scored, { doubt, threat }) => {
    const cause = threat.cause.map((one) => one.scored.container);
    const known = judged.survivesLeaksInOneProcess(scored)
      ? "the container survives another container's leak in one process, but "
      : "";
    if (doubt === "total")
      return `the answer depends on whether the whole node or the pods' cgroup runs out first. Pass this file to --usage, since it also measures the node: ${onNode(COLLECT_METRICS)}`;
    if (doubt === "tie")
      return `${known}its OOM score and that of ${namesOf(cause)} differ by less than the kernel's counting error of ${formatBytes(judged.errorBytes)}. Raise this container's request`;
    const involved = [scored.container, ...cause].filter((one) => hasDoubt(one, doubt));
    if (involved.length === 0 && !reasonsOnNode.has(doubt))
      reasonsOnNode.set(
        doubt,
        reasonOf(
          doubt,
          containers.filter((one) => hasDoubt(one, doubt)),
        ),
      );
    return known + (involved.length > 0 ? reasonOf(doubt, involved) : reasonsOnNode.get(doubt));
  };
}

export function findingWriter(
  { name, node, workload }: AuditNode,
  judged: JudgedNode<AuditContainer>,
): (
  pod: ScoredPod<AuditContainer>,
  scored: Scored,
  judgement: Extract<Judgement<AuditContainer>, { status: "at-risk" }>,
) => Omit<Finding, "fix"> {
  const beyondReservationBytes = Math.max(
    0,
    ((workload && systemBytesOf(workload)) ?? 0) - (workload?.reservedBytes ?? 0),
  );
  const allocatableBytes = (node?.allocatable.memory ?? Infinity) - beyondReservationBytes;
  const limits = new Map<string, ReturnType<typeof findRunawayLimit<AuditContainer>>>();
  const podsWithinRequest = new Map<ScoredPod<AuditContainer>, boolean>();
  const listGrowers = ({ id }: AuditContainer): string[] =>
    judged.best.first
      .listBursting(MOST_GROWERS_LISTED + 1)
      .flatMap(({ scored: { container } }) => (container.id === id ? [] : container.described.id))
      .slice(0, MOST_GROWERS_LISTED);
  const idOf = ({ cause: [first] }: NodeThreat): string => first.scored.container.described.ownerContainer;
  return (scoredPod, scored, { threats: [threat, ...others], isCut }) => {
    const { container, requestBytes } = scored;
    const { id, ownerContainer, usageBytes } = container.described;
    const { scenario, cause, marginBytes, killsBefore } = threat;
    const [{ template, growsInOneProcess, processBytes, oomScoreAdj, ownAdj = oomScoreAdj }] = cause;
    if (scenario === "runaway" && !limits.has(template))
      limits.set(template, findRunawayLimit(judged, cause, allocatableBytes));
    const limit = scenario === "runaway" ? limits.get(template) : undefined;
    const { pod, containers } = scoredPod;
    if (!podsWithinRequest.has(scoredPod))
      podsWithinRequest.set(
        scoredPod,
        sum(containers.map((one) => one.container.described.usageBytes ?? 0)) <= (pod.resources?.requests.memory ?? 0),
      );
    const isWorkerSizeKnown = !growsInOneProcess && scenario === "runaway";
    return {
      node: name,
      formula: judged.formula.name,
      scenario,
      container: id,
      owner: container.owner.id,
      ownerKind: container.owner.kind,
      ownerContainer,
      priority: pod.priority,
      oomScoreAdj: highestProcessOf(judged, scored).oomScoreAdj,
      requestBytes,
      usageBytes,
      isAboveRequest: (usageBytes ?? 0) > requestBytes && !podsWithinRequest.get(scoredPod),
      runaway: idOf(threat),
      runawayContainers:
        scenario === "runaway" ? cause.map((one) => one.scored.container.described.id) : listGrowers(container),
      runawayOomScoreAdj: ownAdj,
      otherRunaways: [...new Set(others.map(idOf))].filter((other) => other !== idOf(threat)),
      hasMoreRunaways: isCut,
      killsBefore,
      marginBytes: Math.round(marginBytes),
      split: describeEstimates(judged, scored, threat),
      holdsBelowWorkerBytes: isWorkerSizeKnown
        ? Math.round(processBytes + (marginBytes - judged.errorBytes) / (1 + PAGE_TABLE_SHARE))
        : null,
      runawayLimitBytes: limit?.limitBytes ?? null,
      leavesSharedBurst: limit ? limit.view.diesInBurst(scored) : null,
      location: locate(container),
      confirmed: null,
    };
  };
}

/** The page tables of a process count in its badness too. */
const PAGE_TABLE_SHARE = 1 / 512;

/** The process by which the kernel ranks the container. `isOwn` says that the process set its own `oom_score_adj`. */
export function highestProcessOf(
  { best, node }: JudgedNode<AuditContainer>,
  scored: Scored,
): { bytes: number; oomScoreAdj: number; isOwn: boolean } {
  const { processBytes, ownAdj, others = [] } = best.sizesOf(scored);
  const adj = scored.oomScoreAdj.estimate;
  const badnessOf = (one: RankedProcess): number =>
    containerBadness({ processBytes: one.bytes, oomScoreAdj: adj, ownAdj: one.ownAdj }, node.totals[0]);
  const top = others.reduce((a, b) => (badnessOf(b) > badnessOf(a) ? b : a), { bytes: processBytes, ownAdj });
  return { bytes: top.bytes, oomScoreAdj: top.ownAdj ?? adj, isOwn: top.ownAdj !== undefined };
}

/** The sizes of processes that a finding rests on, as sentences. */
function describeEstimates(
  judged: JudgedNode<AuditContainer>,
  scored: Scored,
  { scenario, cause }: NodeThreat,
): string {
  const { processes, hasEqualProcesses, peak } = scored.container;
  const { growsInOneProcess } = judged.best.sizesOf(scored);
  const top = highestProcessOf(judged, scored);
  const size = formatBytes(top.bytes);
  const { shape, staleAdj } = scored.container;
  const adjNote = top.isOwn
    ? ` That process set its own oom_score_adj of ${top.oomScoreAdj}.`
    : staleAdj?.oomScoreAdj === top.oomScoreAdj
      ? ` The container runs with an oom_score_adj of ${top.oomScoreAdj}, which its request does not give.`
      : "";
  const own =
    !peak || processes === undefined
      ? "This container dies first however small its processes are"
      : processes === 1
        ? `This container is one process of ${size}`
        : shape
          ? `This container has ${processes} processes, and the process with the highest badness holds ${size}`
          : hasEqualProcesses
            ? `This container is ${processes} equal processes of ${size}`
            : growsInOneProcess
              ? `This container has ${processes} processes, and its main process is estimated at ${size}`
              : `This container has ${processes} processes, estimated at their average of ${size}`;
  const [grower] = cause;
  const subject = scenario === "runaway" ? "The runaway" : "The container with the most room to grow";
  const isEstimate = !grower.scored.container.hasEqualProcesses && !grower.scored.container.shape;
  const growth = grower.growsInOneProcess
    ? `${subject} grows in one process`
    : `${subject} adds workers of ${isEstimate ? "its average size, " : ""}${formatBytes(highest(cause.map((one) => one.scored.container.shape?.workerBytes ?? one.processBytes)))}`;
  return `${own}.${adjNote} ${growth}.`;
}
