// Checks fixes on one node, so that each fix works alone and all fixes work together. A fix is judged as if no other
// container that may be fixed dies, so no fix relies on memory that such a death would free. The whole node is judged
// again only for the few containers that rely on such a death today.

import { draLimitBytesOf } from "../kubernetes/dra.ts";
import { oomScoreAdjOf } from "../kubernetes/oom-score-adj.ts";
import { type Amounts, type Pod, podCpuRequest, podMemoryRequest, type Resources } from "../kubernetes/pod.ts";
import { groupBy } from "../util/group-by.ts";
import { roundDown, sum } from "../util/numbers.ts";
import { formatBytes, MiB } from "../util/quantity.ts";
import { applyChange, HEADROOM, type ResourceChange } from "./fix.ts";
import type { NodeContainer } from "./node.ts";
import { isExempt, runawayBadness } from "./outlook.ts";
import { type ScoredContainer, type ScoredPod, scorePod } from "./score.ts";
import { roomOf } from "./simulate.ts";
import { BEST, JudgedNode, type Judgement, type State, statesOf, View, WORST } from "./unknowns.ts";

/**
 * Unmeasured usage is not taken at its worst here. A request that protects against an unmeasured container would be as
 * large as the node.
 */
const MEASURED_WORST = new Set([...WORST].filter((doubt) => doubt !== "usage" && doubt !== "working-set"));

/** The search, the check and the report each ask for the same pods under one change. */
const rescored = new WeakMap<ResourceChange, Map<object, ScoredPod>>();

export interface FixSetting<Container extends NodeContainer> {
  /** For messages. */
  nodeName: string;
  nameOf(container: Container): string;
  allocatable: Amounts;
  /** The status of each protected container. */
  statuses: ReadonlyMap<ScoredContainer<Container>, Judgement<Container>["status"]>;
  mayBeFixed(container: Container): boolean;
  /**
   * Returns a test of whether a container of a changed pod is protected, by its name. `member` is any container of that
   * pod.
   */
  protectionIn(pod: Pod, member: Container): (name: string) => boolean | null;
}

export class NodeFixes<Container extends NodeContainer> {
  readonly #today: JudgedNode<Container>;
  readonly #setting: FixSetting<Container>;
  readonly #view: View<Container>;
  /** The protected containers that a fix for another could put at risk. */
  readonly #fragile: ScoredContainer<Container>[];
  /** For each total, the two protected containers with the highest badness that come from different templates. */
  readonly #highest: { container: Container; badness: number }[][];
  readonly #fixed = new Map<ScoredPod<Container>, ScoredPod<Container>>();
  readonly #requested: Required<Amounts>;
  #added = { memory: 0, cpu: 0 };

  constructor(today: JudgedNode<Container>, setting: FixSetting<Container>) {
    const { statuses, mayBeFixed: mayBeSpared } = setting;
    this.#today = today;
    this.#setting = setting;
    this.#requested = requestOf(today.pods);
    const all = [...statuses];
    const atRiskBytes = sum(
      all.map(([{ container }, status]) => (status === "at-risk" ? (measuredBytesOf(container) ?? 0) : 0)),
    );
    this.#view = new View(today, {
      worst: MEASURED_WORST,
      isTieFatal: true,
      mayBeSpared,
      extraBytes: (HEADROOM - 1) * atRiskBytes,
    });
    this.#fragile = all.flatMap(([scored, status]) => {
      if (status === "at-risk") return [];
      const isPassed = status === "passed";
      const view = today.view(`${status}, others spared`, {
        worst: isPassed ? WORST : BEST,
        isTieFatal: isPassed,
        mayBeSpared,
      });
      return view.threatTo(scored)() ? scored : [];
    });
    this.#highest = today.node.totals.map((totalBytes) => {
      const ranked = all
        .map(([scored]) => ({
          container: scored.container,
          badness: this.#view.subjectOf(scored)(totalBytes, this.#withHeadroom(scored)).badness,
        }))
        .sort((a, b) => b.badness - a.badness);
      return [ranked[0], ranked.find(({ container }) => container.template !== ranked[0]?.container.template)].flatMap(
        (one) => one ?? [],
      );
    });
  }

  /** A quick test for the search. It leaves out a pod-level share and the sidecar cap, which can only help. */
  testOf(scored: ScoredContainer<Container>): (wanted: Resources) => boolean {
    const { spec } = scored;
    const { formula, node } = this.#today;
    const [threatAt, processBytes] = [this.#view.threatTo(scored), this.#withHeadroom(scored)];
    const isSafeAt = new Map<number, boolean>();
    return ({ requests: { memory = 0 }, limits }) => {
      const limitBytes = limits.memory ? limits.memory + draLimitBytesOf(spec) : scored.limitBytes;
      const adj = oomScoreAdjOf(formula, "Burstable", {
        request: memory + (spec.draMemoryBytes ?? 0),
        limit: limitBytes < Infinity ? Math.max(limitBytes, memory) : undefined,
        capacity: node.capacityBytes,
        priority: scored.priority,
      });
      if (!isSafeAt.has(adj)) isSafeAt.set(adj, scored.container.peak !== undefined && !threatAt(processBytes, adj));
      return isSafeAt.get(adj) === true;
    };
  }

  rescore(present: ScoredPod<Container>, change: ResourceChange): ScoredPod<Container> {
    const known = rescored.get(change) ?? new Map<object, ScoredPod>();
    if (!known.has(present)) {
      const { node, formula } = this.#today;
      const pod = { pod: present.pod, containers: present.containers.map(({ container }) => container) };
      rescored.set(change, known.set(present, scorePod(node, pod, formula, applyChange(present.pod, change))));
    }
    return known.get(present) as ScoredPod<Container>;
  }

  isSpared(changed: ScoredContainer<Container>): boolean {
    const isKnown = changed.container.peak !== undefined || changed.qos === "Guaranteed";
    return isKnown && !this.#view.threatTo(changed)(this.#withHeadroom(changed));
  }

  /** The usage up to which a changed container stays safe. */
  holdsUpToBytes(changed: ScoredContainer<Container>): number {
    const { hasEqualProcesses, processes = 1, shape, peak } = changed.container;
    const usagePerProcess =
      shape && peak ? peak.resident.estimate / shape.main.bytes : hasEqualProcesses ? processes : 1;
    const processBytes = Math.max(this.#view.safeUpToBytes(changed) ?? Infinity, this.#withHeadroom(changed));
    return Math.floor(Math.min(changed.limitBytes, this.#today.node.podsBytes, processBytes * usagePerProcess));
  }

  /**
   * Checks a change to one template's pods. Returns why the change fails, or else a function that adds it to the
   * accepted fixes.
   */
  check(pods: readonly ScoredPod<Container>[], change: ResourceChange): string | (() => void) {
    const changed = new Map(pods.map((pod) => [pod, this.rescore(pod, change)]));
    const [before, after] = [requestOf(pods), requestOf([...changed.values()])];
    const alone = { memory: after.memory - before.memory, cpu: after.cpu - before.cpu };
    const together = { memory: this.#added.memory + alone.memory, cpu: this.#added.cpu + alone.cpu };
    const fault =
      this.#whyNotAdmitted(alone) ??
      this.#findHarmInPods(changed) ??
      this.#findLowerRunaway(changed) ??
      this.#findHarmToFragile(changed);
    if (fault) return fault;
    const faultTogether =
      this.#whyNotAdmitted(together) ??
      (this.#fixed.size > 0 ? this.#findHarmToFragile(changed, this.#fixed) : undefined);
    if (faultTogether) return `${faultTogether}, once the earlier fixes are applied`;
    return () => {
      this.#added = together;
      for (const [pod, fixed] of changed) this.#fixed.set(pod, fixed);
    };
  }

  #withHeadroom(scored: ScoredContainer<Container>): number {
    return HEADROOM * this.#view.sizesOf(scored).processBytes;
  }

  #whyNotAdmitted(added: Required<Amounts>): string | undefined {
    const { nodeName, allocatable } = this.#setting;
    const { memory = this.#today.node.capacityBytes, cpu = Infinity } = allocatable;
    const [bytes, millicores] = [this.#requested.memory + added.memory, this.#requested.cpu + added.cpu];
    if (added.memory > 0 && bytes > memory)
      return `the pods of ${nodeName} would request ${formatBytes(bytes)} of its ${formatBytes(memory)}`;
    return added.cpu > 0 && millicores > cpu
      ? `the pods of ${nodeName} would request ${millicores}m of its ${cpu}m of CPU`
      : undefined;
  }

  /**
   * A change can make another container of the same pod protected, or reduce that container's share of a pod-level
   * request.
   */
  #findHarmInPods(changed: ReadonlyMap<ScoredPod<Container>, ScoredPod<Container>>): string | undefined {
    const { statuses, protectionIn, nameOf, nodeName } = this.#setting;
    for (const [{ containers: present }, { pod, containers }] of changed) {
      const isProtected = containers[0] && protectionIn(pod, containers[0].container);
      const harmed = containers.find((scored, index) => {
        const before = present[index] ?? scored;
        const isNewlyExposed = statuses.has(before)
          ? scored.oomScoreAdj.most > before.oomScoreAdj.most
          : isProtected?.(scored.container.name);
        return isNewlyExposed && this.#view.threatTo(scored)();
      });
      if (harmed) return `${nameOf(harmed.container)} would be at risk on ${nodeName}`;
    }
    return undefined;
  }

  /** A lower `oom_score_adj` also shields a changed container when that container is the runaway. */
  #findLowerRunaway(changed: ReadonlyMap<ScoredPod<Container>, ScoredPod<Container>>): string | undefined {
    const { node } = this.#today;
    const { freeBytes } = this.#view;
    const states = [...changed.values()].flatMap((pod) => statesOf(node, pod, MEASURED_WORST));
    const isAsBefore = ({ scored, oomScoreAdj, roomBytes }: State<Container>): boolean => {
      const before = this.#view.stateOf(scored.container);
      return oomScoreAdj >= before.oomScoreAdj && roomBytes === before.roomBytes;
    };
    for (const [template, replicas] of groupBy(states, (state) => state.template)) {
      if (roomOf(replicas) <= freeBytes || isExempt(replicas) || replicas.every(isAsBefore)) continue;
      for (const [index, totalBytes] of node.totals.entries()) {
        const highest = this.#highest[index]?.find(({ container }) => container.template !== template);
        if (!highest || highest.badness <= runawayBadness(replicas, freeBytes, totalBytes)) continue;
        const { nameOf, nodeName } = this.#setting;
        return `${nameOf(highest.container)} could die before ${nameOf(replicas[0].scored.container)} on ${nodeName}`;
      }
    }
    return undefined;
  }

  #findHarmToFragile(...changes: ReadonlyMap<ScoredPod<Container>, ScoredPod<Container>>[]): string | undefined {
    if (this.#fragile.length === 0) return undefined;
    const { node, formula, errorBytes } = this.#today;
    const { statuses, nameOf, nodeName } = this.#setting;
    const pods = this.#today.pods.map((pod) => changes.find((one) => one.has(pod))?.get(pod) ?? pod);
    const after = new JudgedNode(node, formula, errorBytes, pods);
    const harmed = this.#fragile.find((before) => {
      const { scored } = after.best.stateOf(before.container);
      return statuses.get(before) === "passed"
        ? after.worst.threatTo(scored)()
        : after.listSureThreats(scored).length > 0;
    });
    return harmed && `${nameOf(harmed.container)} could die in its place on ${nodeName}`;
  }
}

function requestOf(pods: readonly { pod: Pod }[]): Required<Amounts> {
  return {
    memory: sum(pods.map(({ pod }) => podMemoryRequest(pod))),
    cpu: sum(pods.map(({ pod }) => podCpuRequest(pod))),
  };
}

/** The most that was measured of a container, page cache included. */
export function measuredBytesOf({ peak }: NodeContainer): number | undefined {
  return peak && Math.max(peak.resident.estimate, peak.workingSetBytes ?? 0);
}

/**
 * The largest limit at which a runaway leaves each other pod its request or its usage, whichever is more. The view is
 * the node with that limit. Undefined if the runaway already requests or uses more.
 */
export function findRunawayLimit<Container extends NodeContainer>(
  judged: JudgedNode<Container>,
  replicas: readonly State<Container>[],
  allocatableBytes: number,
): { limitBytes: number; view: View<Container> } | undefined {
  const own = new Set(replicas.map(({ scored }) => scored));
  const keptBytes = judged.pods.map(({ pod, containers }) => {
    const usedBytes = containers.map((one) => (own.has(one) ? 0 : (measuredBytesOf(one.container) ?? one.limitBytes)));
    const ownRequestBytes = containers.map((one) => (own.has(one) ? one.requestBytes : 0));
    return Math.max(podMemoryRequest(pod) - sum(ownRequestBytes), sum(usedBytes));
  });
  const limitBytes = roundDown(
    (Math.min(allocatableBytes, judged.node.podsBytes) - sum(keptBytes)) / replicas.length,
    MiB,
  );
  const isPossible = [...own].every(
    ({ container, requestBytes }) => limitBytes > (measuredBytesOf(container) ?? 0) && limitBytes >= requestBytes,
  );
  if (!isPossible) return undefined;
  const change = (state: State<Container>): State<Container> => {
    if (!own.has(state.scored)) return state;
    const limited = { ...state, roomBytes: limitBytes - state.usageBytes };
    return { ...limited, burst: limitBytes > state.scored.requestBytes ? limited : undefined };
  };
  return { limitBytes, view: new View(judged, { worst: BEST, isTieFatal: false, change }) };
}
