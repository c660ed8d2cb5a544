// Judges a container when some values are ranges or are missing. A finding must hold at the best estimates, with each
// missing value as favourable as it can be. A pass must hold with every range at its worst end at once.

import type { Formula } from "../kubernetes/formulas/formula.ts";
import { GUARANTEED_ADJ } from "../kubernetes/oom-score-adj.ts";
import { sum } from "../util/numbers.ts";
import { MiB } from "../util/quantity.ts";
import type { Memory, Node, NodeContainer } from "./node.ts";
import { Outlook, type OutlookContainer, type Subject, type Threat } from "./outlook.ts";
import { type ScoredContainer, type ScoredPod, scorePod } from "./score.ts";
import { type ContainerState, containerBadness, UNKILLABLE_BADNESS } from "./simulate.ts";

/** What can be unknown, in the order in which a user should collect it. */
export const DOUBTS = ["usage", "processes", "resize", "volume", "process-sizes", "resident", "working-set"] as const;
export type Doubt = (typeof DOUBTS)[number];

/**
 * The unknown values that are taken at their worst end. The other values are at their estimate, or at their best end if
 * they have no estimate.
 */
export type Assumptions = ReadonlySet<Doubt>;

export const BEST: Assumptions = new Set();
export const WORST: Assumptions = new Set(DOUBTS);

/** Up to this count, a container is probably one main process beside wrappers such as tini. */
const MOST_WITH_WRAPPERS = 3;
const MOST_RUNAWAYS_LISTED = 100;
/** A process with this value would outrank every real one. */
const ABOVE_ALL_ADJ = 3000;

export interface State<Container extends NodeContainer = NodeContainer> extends OutlookContainer {
  scored: ScoredContainer<Container>;
}

export type Judgement<Container extends NodeContainer> =
  | { status: "passed" }
  /**
   * The threat that the container leads by the most badness comes first. `isCut` says that more runaways exist than are
   * listed.
   */
  | { status: "at-risk"; threats: [Threat<State<Container>>, ...Threat<State<Container>>[]]; isCut: boolean }
  | { status: "not-judged"; doubt: Doubt | "tie" | "total"; threat: Threat<State<Container>> };

export function hasDoubt(
  { usual, processes, hasEqualProcesses, volumeBytes, wasResized, shape, staleAdj }: NodeContainer,
  doubt: Doubt,
): boolean {
  if (doubt === "usage") return !usual;
  if (doubt === "processes") return processes === undefined;
  if (doubt === "resize") return wasResized || Boolean(staleAdj?.mayBeOwn);
  if (doubt === "volume") return volumeBytes > 0;
  if (doubt === "process-sizes")
    return shape ? shape.unseenBytes.most > shape.unseenBytes.estimate : !hasEqualProcesses && (processes ?? 1) > 1;
  if (!usual) return false;
  const { resident, workingSetBytes } = usual;
  return doubt === "working-set"
    ? workingSetBytes === undefined
    : resident.least < resident.most || workingSetBytes !== resident.estimate;
}

/**
 * Chooses a container's sizes under the assumptions. If `isSubject` is true, a larger process is the worse case.
 * Otherwise a smaller one is.
 */
function assumeSizes(
  { container, limitBytes }: ScoredContainer,
  memory: Memory | undefined,
  { worst, podsBytes, isSubject }: { worst: Assumptions; podsBytes: number; isSubject: boolean },
): Pick<State, "usageBytes" | "processBytes" | "growsInOneProcess" | "ownAdj" | "others"> {
  const mostBytes = Math.min(limitBytes, podsBytes);
  let usageBytes = worst.has("usage") ? mostBytes : 0;
  let residentBytes = worst.has("usage") === isSubject ? mostBytes : 0;
  const swapBytes = (worst.has("resident") ? memory?.swap?.most : memory?.swap?.estimate) ?? 0;
  if (memory) {
    const { resident, workingSetBytes } = memory;
    const unboundedBytes = worst.has("working-set") ? mostBytes : 0;
    const highBytes = resident.most < Infinity ? resident.most : Math.max(resident.estimate, unboundedBytes);
    const isWorst = worst.has("resident");
    usageBytes = isWorst
      ? Math.max(highBytes - swapBytes, workingSetBytes ?? unboundedBytes)
      : resident.estimate - swapBytes;
    residentBytes = isWorst ? (isSubject ? highBytes : resident.least) : resident.estimate;
  }
  const { processes: count, shape } = container;
  if (shape) {
    const { main, others, workerBytes, groupKill, unseenBytes } = shape;
    const addedBytes = worst.has("process-sizes") ? unseenBytes.most : unseenBytes.estimate;
    return {
      usageBytes: Math.min(usageBytes, limitBytes),
      processBytes: main.bytes + (isSubject ? addedBytes : 0),
      growsInOneProcess: workerBytes === undefined,
      ownAdj: main.ownAdj,
      others: others.length > 0 && (isSubject || groupKill) ? others : undefined,
    };
  }
  const isOneProcess =
    count === undefined
      ? worst.has(memory ? "processes" : "usage") === isSubject
      : count === 1 ||
        (!container.hasEqualProcesses && (worst.has("process-sizes") ? isSubject : count <= MOST_WITH_WRAPPERS));
  return {
    usageBytes: Math.min(usageBytes, limitBytes),
    processBytes: Math.min(residentBytes, limitBytes + swapBytes) / (isOneProcess ? 1 : (count ?? Infinity)),
    growsInOneProcess: isOneProcess,
  };
}

/** The containers of a pod as bystanders and growers. */
export function statesOf<Container extends NodeContainer>(
  { capacityBytes, podsBytes }: Node,
  { pod, containers }: ScoredPod<Container>,
  worst: Assumptions,
): State<Container>[] {
  const states = containers.map((scored): State<Container> => {
    const { id, template, usual, volumeBytes, isWaiting } = scored.container;
    const { usageBytes, processBytes, growsInOneProcess, ownAdj, others } = assumeSizes(scored, usual, {
      worst,
      podsBytes,
      isSubject: false,
    });
    const heldBytes = isWaiting ? 0 : usageBytes;
    return {
      id,
      template,
      scored,
      oomScoreAdj: worst.has("resize") ? scored.oomScoreAdj.least : scored.oomScoreAdj.estimate,
      adjAt: scored.adjAt,
      usageBytes: heldBytes,
      // A container that waits to restart begins with an empty process.
      processBytes: isWaiting && growsInOneProcess ? 0 : processBytes,
      growsInOneProcess,
      ownAdj,
      others,
      // A plan cannot store Infinity, and no container can take more than the node has.
      roomBytes: Math.min(scored.limitBytes - heldBytes, capacityBytes + 1),
      volumeBytes: worst.has("volume") ? volumeBytes : 0,
      burst: undefined,
    };
  });
  const podRoomBytes = Math.max(
    0,
    (pod.resources?.limits.memory || Infinity) - sum(states.map(({ usageBytes }) => usageBytes)),
  );
  const bursting = states.filter(({ scored }) => scored.canBurst);
  // Containers that burst together share what a pod-level limit leaves.
  const share = Math.min(1, podRoomBytes / (sum(bursting.map(({ roomBytes }) => roomBytes)) || 1));
  for (const state of bursting) {
    const { id, growsInOneProcess, volumeBytes, roomBytes } = state;
    state.burst = { id, growsInOneProcess, volumeBytes, roomBytes: Math.floor(share * roomBytes) };
  }
  // A runaway may get the whole of a pod-level limit only if the pod's other containers die first.
  if (worst.size === 0) for (const state of states) state.roomBytes = Math.min(state.roomBytes, podRoomBytes);
  return states;
}

function daemonsAt({ daemons }: Node, totalBytes: number): ContainerState[] {
  return (daemons?.totalBytes === totalBytes ? daemons.processes : []).map(({ id, bytes, oomScoreAdj }) => ({
    id,
    oomScoreAdj,
    usageBytes: bytes,
    processBytes: bytes,
    growsInOneProcess: true,
    roomBytes: 0,
  }));
}

export interface ViewOptions<Container extends NodeContainer> {
  worst: Assumptions;
  /** Whether a tie within the kernel's counting error counts as the subject's death. */
  isTieFatal: boolean;
  mayBeSpared?(container: Container): boolean;
  /** Memory that is taken to be used beyond the containers' own. */
  extraBytes?: number;
  change?(state: State<Container>): State<Container>;
}

/** A node under one formula and one set of assumptions. It has an outlook for each total. */
export class View<Container extends NodeContainer> {
  readonly outlooks: Outlook<State<Container>>[];
  /** The outlook at the first total. */
  readonly first: Outlook<State<Container>>;
  readonly freeBytes: number;
  readonly #states: Map<string, State<Container>>;
  readonly #node: Node;
  readonly #worst: Assumptions;
  readonly #errorBytes: number;
  /** Whether any process on the node set its own `oom_score_adj`. */
  readonly #hasOwnAdjs: boolean;

  constructor({ node, pods, errorBytes }: JudgedNode<Container>, options: ViewOptions<Container>) {
    const { worst, isTieFatal, mayBeSpared, extraBytes = 0, change = (state) => state } = options;
    const containers = pods.flatMap((pod) => statesOf(node, pod, worst)).map(change);
    const unusedBytes = node.podsBytes - extraBytes - sum(containers.map(({ usageBytes }) => usageBytes));
    // In the worst case, the containers hold more memory than the node has. Kills must then free that excess before any
    // grower gets more.
    this.freeBytes = isTieFatal ? unusedBytes : Math.max(0, unusedBytes);
    const outlookAt = (totalBytes: number): Outlook<State<Container>> =>
      new Outlook(
        { containers, totalBytes, freeBytes: this.freeBytes },
        mayBeSpared && (({ scored }) => mayBeSpared(scored.container)),
        // A pass does not count on the death of a daemon, since systemd restarts it.
        isTieFatal ? [] : daemonsAt(node, totalBytes),
      );
    this.first = outlookAt(node.totals[0]);
    this.outlooks = [this.first, ...node.totals.slice(1).map(outlookAt)];
    this.#states = new Map(containers.map((state) => [state.id, state]));
    this.#hasOwnAdjs = containers.some(
      ({
        scored: {
          container: { shape },
        },
      }) => shape?.others.length || shape?.main.ownAdj !== undefined,
    );
    this.#node = node;
    this.#worst = worst;
    this.#errorBytes = isTieFatal ? errorBytes : -errorBytes;
  }

  stateOf({ id }: NodeContainer): State<Container> {
    const state = this.#states.get(id);
    if (!state) throw new Error(`${id} is not on this node`);
    return state;
  }

  /** A container's sizes when it is being judged. It is then at its peak, and a larger process is the worse case. */
  sizesOf(scored: ScoredContainer, memory = scored.container.peak): ReturnType<typeof assumeSizes> {
    return assumeSizes(scored, memory, { worst: this.#worst, podsBytes: this.#node.podsBytes, isSubject: true });
  }

  /** Gives the container as the subject at any size of its largest process. The default is its size at its peak. */
  subjectOf(
    scored: ScoredContainer,
  ): (totalBytes: number, processBytes?: number, oomScoreAdj?: number) => Subject<State<Container>> {
    const container = this.stateOf(scored.container);
    const peak = this.sizesOf(scored);
    const runningAdj = this.#worst.has("resize") ? scored.oomScoreAdj.most : scored.oomScoreAdj.estimate;
    const mostExtraBytes = this.#errorBytes < 0 ? this.freeBytes : Infinity;
    return (totalBytes, processBytes = peak.processBytes, oomScoreAdj = runningAdj) => {
      const ownAdj = oomScoreAdj === ABOVE_ALL_ADJ ? undefined : peak.ownAdj;
      const badness = containerBadness({ processBytes, oomScoreAdj, ownAdj, others: peak.others }, totalBytes);
      return {
        container,
        badness: badness === UNKILLABLE_BADNESS ? badness : badness + this.#errorBytes,
        extraBytes: Math.min(
          mostExtraBytes,
          Math.max(0, peak.usageBytes - container.usageBytes + Math.max(0, processBytes - peak.processBytes)),
        ),
      };
    };
  }

  /** Gives a threat to the container at any total, for any size of its largest process and any `oom_score_adj`. */
  threatTo(
    scored: ScoredContainer,
  ): (processBytes?: number, oomScoreAdj?: number) => Threat<State<Container>> | undefined {
    const subjectAt = this.subjectOf(scored);
    return (processBytes, oomScoreAdj) => {
      // No Burstable container can rank below -997, and the other containers at -997 are exempt.
      if ((oomScoreAdj ?? scored.oomScoreAdj.most) === GUARANTEED_ADJ && !this.#hasOwnAdjs) return undefined;
      for (const outlook of this.outlooks) {
        const threat = outlook.findThreat(subjectAt(outlook.node.totalBytes, processBytes, oomScoreAdj));
        if (threat) return threat;
      }
      return undefined;
    };
  }

  diesInBurst(scored: ScoredContainer): boolean {
    const subjectAt = this.subjectOf(scored);
    return this.outlooks.some((outlook) => outlook.findBurst(subjectAt(outlook.node.totalBytes)));
  }

  /** The size up to which the container's largest process is safe, in whole MiB. Undefined if nothing can fill the node. */
  safeUpToBytes(scored: ScoredContainer): number | undefined {
    const threatAt = this.threatTo(scored);
    if (!threatAt(undefined, ABOVE_ALL_ADJ)) return undefined;
    const mostBytes = Math.min(scored.limitBytes, this.#node.podsBytes);
    if (!threatAt(mostBytes)) return mostBytes;
    return findLast(0, Math.ceil(mostBytes / MiB), (size) => !threatAt(size * MiB)) * MiB;
  }
}

/** The highest whole number below `failing` that passes, or `passing` if none above it does. The test must be monotonic. */
export function findLast(passing: number, failing: number, passes: (value: number) => boolean): number {
  if (failing - passing <= 1) return passing;
  const middle = Math.floor((passing + failing) / 2);
  return passes(middle) ? findLast(middle, failing, passes) : findLast(passing, middle, passes);
}

/** A node under one formula. */
export class JudgedNode<Container extends NodeContainer = NodeContainer> {
  readonly node: Node<Container>;
  readonly formula: Formula;
  readonly errorBytes: number;
  readonly pods: readonly ScoredPod<Container>[];
  readonly #views = new Map<string, View<Container>>();
  /** The kinds of unknown value that any container on the node has. */
  #doubts: Doubt[] | undefined;

  /** `errorBytes` is the kernel's counting error. `pods` replaces the scores, as after a fix. */
  constructor(node: Node<Container>, formula: Formula, errorBytes: number, pods?: readonly ScoredPod<Container>[]) {
    this.node = node;
    this.formula = formula;
    this.errorBytes = errorBytes;
    this.pods = pods ?? node.pods.map((pod) => scorePod(node, pod, formula));
  }

  get best(): View<Container> {
    return this.view("best", { worst: BEST, isTieFatal: false });
  }

  get worst(): View<Container> {
    return this.view("worst", { worst: WORST, isTieFatal: true });
  }

  /** Builds a view once for each key. */
  view(key: string, options: ViewOptions<Container>): View<Container> {
    const view = this.#views.get(key) ?? new View(this, options);
    this.#views.set(key, view);
    return view;
  }

  /** The views of a large cluster would otherwise fill the heap. */
  forgetViews(): void {
    this.#views.clear();
  }

  judge(scored: ScoredContainer): Judgement<Container> {
    const worstThreat = this.worst.threatTo(scored)();
    if (!worstThreat) return { status: "passed" };
    const [first, ...others] = this.listSureThreats(scored);
    if (first)
      return {
        status: "at-risk",
        threats: [first, ...others.slice(0, MOST_RUNAWAYS_LISTED)],
        isCut: others.length > MOST_RUNAWAYS_LISTED,
      };
    const atOneTotal = this.best.threatTo(scored)();
    if (atOneTotal) return { status: "not-judged", doubt: "total", threat: atOneTotal };
    // The reported cause is the first unknown value whose worst case lets the container die.
    this.#doubts ??= DOUBTS.filter((doubt) =>
      this.node.pods.some(({ containers }) => containers.some((one) => hasDoubt(one, doubt))),
    );
    for (const doubt of ["tie", ...this.#doubts.slice(0, -1)] as const) {
      const worst = new Set(doubt === "tie" ? [] : DOUBTS.slice(0, DOUBTS.indexOf(doubt) + 1));
      const threat = this.view(doubt, { worst, isTieFatal: true }).threatTo(scored)();
      if (threat) return { status: "not-judged", doubt, threat };
    }
    return { status: "not-judged", doubt: this.#doubts.at(-1) ?? "tie", threat: worstThreat };
  }

  /** The threats at the first total, if the container dies at every total. A shared burst counts only where no runaway does. */
  listSureThreats(scored: ScoredContainer): Threat<State<Container>>[] {
    const view = this.best;
    const subjectAt = view.subjectOf(scored);
    const { first, outlooks } = view;
    if (outlooks.slice(1).some((one) => !one.findThreat(subjectAt(one.node.totalBytes)))) return [];
    const subject = subjectAt(first.node.totalBytes);
    const runaways = first
      .listRunaways(subject, MOST_RUNAWAYS_LISTED + 2)
      .sort((a, b) => b.marginBytes - a.marginBytes);
    const threats = runaways.length > 0 ? runaways : [first.findBurst(subject) ?? []].flat();
    for (const threat of threats) threat.marginBytes += this.errorBytes;
    return threats;
  }

  /** Whether the container survives at the worst end of every range, if each runaway grows in one process. */
  survivesLeaksInOneProcess(scored: ScoredContainer): boolean {
    const view = this.view("leaks", {
      worst: WORST,
      isTieFatal: true,
      change: (state) => ({ ...state, growsInOneProcess: true }),
    });
    const subjectAt = view.subjectOf(scored);
    return view.outlooks.every((one) => one.listRunaways(subjectAt(one.node.totalBytes), 1).length === 0);
  }
}
