// Turns the model's judgement of a container into a finding, or into the reason why the container was not judged.

import { findRunawayLimit } from "../../model/check-fix.ts";
import type { Threat } from "../../model/outlook.ts";
import type { ScoredContainer, ScoredPod } from "../../model/score.ts";
import { type Doubt, hasDoubt, type JudgedNode, type Judgement, type State } from "../../model/unknowns.ts";
import { highest, sum } from "../../util/numbers.ts";
import { formatBytes } from "../../util/quantity.ts";
import { listSome } from "../../util/spelling.ts";
import { type AuditContainer, type AuditNode, locate } from "./audit-node.ts";
import type { Finding } from "./audit-result.ts";

export type Scored = ScoredContainer<AuditContainer>;
export type NodeThreat = Threat<State<AuditContainer>>;

const MOST_NAMED = 3;
const MOST_GROWERS_LISTED = 10;

const COLLECT_METRICS = "kubectl get --raw /api/v1/nodes/NODE/proxy/metrics/cadvisor > usage.prom";

/** Each takes the containers that the doubt is about, and the command that collects a node's metrics. */
const DOUBT_REASONS: Record<Doubt, (names: string, collect: string) => string> = {
  usage: (names, collect) =>
    `nothing gives the usage of ${names}. Give --prometheus, or pass this file to --usage: ${collect}`,
  processes: (names, collect) =>
    `nothing gives the number of processes in ${names}. Give --usage ID=processes=N, or pass this file to --usage: ${collect}`,
  resize: (names) =>
    `${names} was resized with no restart, and may still have the oom_score_adj of its old request. Restart the container`,
  volume: (names) =>
    `${names} can fill a memory-backed volume while its processes stay small. Give that emptyDir a lower sizeLimit`,
  "process-sizes": (names) =>
    `the answer depends on the size of each process in ${names}, which metrics do not give. Look with kubectl exec POD -- ps -o rss,comm. If the processes are equal, give --usage ID=processes=N`,
  resident: (names, collect) =>
    `the usage of ${names} may be page cache, which the OOM killer does not count. Collect container_memory_rss and container_memory_mapped_file: ${collect}`,
  "working-set": (names, collect) =>
    `nothing gives the working set of ${names}. Collect container_memory_working_set_bytes: ${collect}`,
};

export function doubtWriter(
  { name, containers }: AuditNode,
  judged: JudgedNode<AuditContainer>,
): (scored: Scored, judgement: Extract<Judgement<AuditContainer>, { status: "not-judged" }>) => string {
  const namesOf = (some: readonly AuditContainer[]): string =>
    listSome([...new Set(some.map((one) => one.described.ownerContainer))], MOST_NAMED);
  const namesOnNode = new Map<Doubt, string>();
  return (scored, { doubt, threat }) => {
    const cause = threat.cause.map((one) => one.scored.container);
    const known = judged.survivesLeaksInOneProcess(scored)
      ? ". The container does survive any leak in one process"
      : "";
    if (doubt === "total")
      return `the answer depends on whether the whole node or the pods' cgroup runs out first. Pass this file to --usage, since it also measures the node: ${COLLECT_METRICS.replace("NODE", () => name)}`;
    if (doubt === "tie")
      return `the container's badness is within the kernel's counting error of ${formatBytes(judged.errorBytes)} of that of ${namesOf(cause)}. Raise its request${known}`;
    const involved = [scored.container, ...cause].filter((one) => hasDoubt(one, doubt));
    if (involved.length === 0 && !namesOnNode.has(doubt))
      namesOnNode.set(doubt, namesOf(containers.filter((one) => hasDoubt(one, doubt))));
    const names = involved.length > 0 ? namesOf(involved) : (namesOnNode.get(doubt) ?? "");
    return (
      DOUBT_REASONS[doubt](
        names,
        COLLECT_METRICS.replace("NODE", () => name),
      ) + known
    );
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
  const beyondReservationBytes = Math.max(0, (workload?.systemBytes ?? 0) - (workload?.reservedBytes ?? 0));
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
    const [{ template, growsInOneProcess, processBytes, oomScoreAdj }] = cause;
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
      oomScoreAdj: scored.oomScoreAdj.estimate,
      requestBytes,
      usageBytes,
      isAboveRequest: (usageBytes ?? 0) > requestBytes && !podsWithinRequest.get(scoredPod),
      runaway: idOf(threat),
      runawayContainers:
        scenario === "runaway" ? cause.map((one) => one.scored.container.described.id) : listGrowers(container),
      runawayOomScoreAdj: oomScoreAdj,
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

/** The sizes of processes that a finding rests on, as sentences. */
function describeEstimates(
  { best }: JudgedNode<AuditContainer>,
  scored: Scored,
  { scenario, cause }: NodeThreat,
): string {
  const { processes, hasEqualProcesses, peak } = scored.container;
  const { processBytes, growsInOneProcess } = best.sizesOf(scored);
  const size = formatBytes(processBytes);
  const own =
    !peak || processes === undefined
      ? "This container dies first however small its processes are"
      : processes === 1
        ? `This container is one process of ${size}`
        : hasEqualProcesses
          ? `This container is ${processes} equal processes of ${size}`
          : growsInOneProcess
            ? `This container has ${processes} processes, and its main process is estimated at ${size}`
            : `This container has ${processes} processes, estimated at their average of ${size}`;
  const [grower] = cause;
  const subject = scenario === "runaway" ? "The runaway" : "The largest grower";
  const isEstimate = !grower.scored.container.hasEqualProcesses;
  const growth = grower.growsInOneProcess
    ? `${subject} grows in one process`
    : `${subject} adds workers of ${isEstimate ? "its average size, " : ""}${formatBytes(highest(cause.map((one) => one.processBytes)))}`;
  return `${own}. ${growth}.`;
}
