import { badnessOf, COUNTING_ERROR_BYTES, runawayBadness } from "../../plan/runaway/full-node.ts";
import { type Case, type CaseContainer, findRunaways, type Runaway, toCase } from "./case.ts";
import { KillSequence } from "./kill-sequence.ts";
import type { ScoredContainer } from "./scored-container.ts";

/** What no fix changes. */
export interface ScenarioSetting {
  case: Case;
  /** The whole node's, and the pods' limit if the Node implies that. A dump cannot tell which runs out. */
  totals: readonly number[];
  /** With every unknown usage at its least. */
  freeBytes: number;
  /** The memory of these is not counted on. */
  mayBeSpared?(container: ScoredContainer): boolean;
}

export interface Lead {
  runaway: Runaway;
  /** The protected container's badness less the runaway's when its turn has come, at the first total. */
  marginBytes: number;
  /** Whether it dies first at every total, and not only at some. */
  isAtEveryTotal: boolean;
}

/** One node in one case. */
export class Scenario {
  readonly runaways: readonly Runaway[];
  readonly #setting: ScenarioSetting;
  readonly #containers: readonly ScoredContainer[];
  /** Below zero, containers of unknown size could hold more than is free. */
  readonly #unusedBytes: number;
  /** For each total. Most runaways die first or keep their badness, so few scenarios need one. */
  readonly #sequences: KillSequence<CaseContainer>[] = [];

  /** `earlier` differs only in `changed`, which are all of one owner's containers, or none. */
  constructor(
    containers: readonly ScoredContainer[],
    setting: ScenarioSetting,
    earlier?: { scenario: Scenario; changed: readonly ScoredContainer[] },
  ) {
    this.#setting = setting;
    this.#containers = containers;
    this.#unusedBytes = earlier?.changed.every(({ facts }) => facts.usageBytes !== undefined)
      ? earlier.scenario.#unusedBytes
      : containers.reduce((bytes, one) => bytes - this.#unknownBytesOf(one), setting.freeBytes);
    const reused = earlier?.scenario.freeBytes === this.freeBytes ? earlier : undefined;
    const changedKey = reused?.changed[0]?.pod.owner.key;
    this.runaways = [
      ...(reused?.scenario.runaways.filter(({ ownerKey }) => ownerKey !== changedKey) ?? []),
      ...findRunaways(
        (reused?.changed ?? containers).map((one) => toCase(one, setting.case)),
        this.freeBytes,
        setting.totals,
      ),
    ];
  }

  get freeBytes(): number {
    return Math.max(0, this.#unusedBytes);
  }

  withChanged(containers: readonly ScoredContainer[], changed: readonly ScoredContainer[]): Scenario {
    return new Scenario(containers, this.#setting, { scenario: this, changed });
  }

  withoutMemoryOf(mayBeSpared: (container: ScoredContainer) => boolean): Scenario {
    return new Scenario(this.#containers, { ...this.#setting, mayBeSpared }, { scenario: this, changed: [] });
  }

  /**
   * The runaways that a container dies before, if its largest process holds `processBytes`: surely in the best case, and
   * possibly in the worst. A runaway only gains badness, so one that is behind at that turn was so at each earlier kill.
   */
  leadsOf(container: ScoredContainer, processBytes: number, among: readonly Runaway[] = this.runaways): Lead[] {
    const { totals } = this.#setting;
    const leastMargin = this.#leastMargin;
    const badnesses = totals.map((totalBytes) => badnessOf(processBytes, container.oomScoreAdj, totalBytes));
    const leads: Lead[] = [];
    for (const runaway of among) {
      if (runaway.isExempt || runaway.key === container.facts.runawayKey) continue;
      let [count, firstMargin] = [0, 0];
      for (let index = 0; index < totals.length; index += 1) {
        const badness = badnesses[index] ?? 0;
        let margin = badness - (runaway.badnesses[index] ?? 0);
        if (margin > leastMargin && runaway.grows)
          margin =
            badness - runawayBadness(runaway.replicas, this.#takenBytes(container, badness, index), totals[index] ?? 0);
        if (margin > leastMargin) count += 1;
        if (index === 0) firstMargin = margin;
      }
      if (count > 0) leads.push({ runaway, marginBytes: firstMargin, isAtEveryTotal: count === totals.length });
    }
    return leads;
  }

  /** Those that do not outrank every protected container at the first kill, and whose badness depends on who dies before. */
  listGrowingBehind(): Runaway[] {
    const { totals } = this.#setting;
    const growing = this.runaways.filter(({ grows, isExempt }) => grows && !isExempt);
    if (growing.length === 0) return [];
    const tops = totals.map((totalBytes) =>
      this.#containers.reduce(
        (top, { facts, usageBytes, oomScoreAdj }) =>
          facts.isProtected ? Math.max(top, badnessOf(usageBytes, oomScoreAdj, totalBytes)) : top,
        -Infinity,
      ),
    );
    return growing.filter(({ badnesses }) =>
      badnesses.some((badness, index) => (tops[index] ?? 0) - badness > this.#leastMargin),
    );
  }

  /** When the container's turn comes, at the first total. */
  turnOf(container: ScoredContainer, processBytes: number): { killsBefore: number; takenBytes: number } {
    const badness = badnessOf(processBytes, container.oomScoreAdj, this.#setting.totals[0] ?? 0);
    return { killsBefore: this.#sequence(0).countAbove(badness), takenBytes: this.#takenBytes(container, badness, 0) };
  }

  get #leastMargin(): number {
    return this.#setting.case === "best" ? COUNTING_ERROR_BYTES : -COUNTING_ERROR_BYTES;
  }

  #takenBytes({ id }: ScoredContainer, badness: number, totalIndex: number): number {
    return Math.max(0, this.#unusedBytes + this.#sequence(totalIndex).freedAbove(badness - this.#leastMargin, id));
  }

  #sequence(totalIndex: number): KillSequence<CaseContainer> {
    const { totals, mayBeSpared, case: chosenCase } = this.#setting;
    this.#sequences[totalIndex] ??= new KillSequence(
      this.#containers.map((one) => toCase(one, chosenCase)),
      totals[totalIndex] ?? 0,
      ({ scored }) => (mayBeSpared?.(scored) ? 0 : scored.usageBytes + this.#unknownBytesOf(scored)),
    );
    return this.#sequences[totalIndex];
  }

  #unknownBytesOf({ facts, mostRoomBytes }: ScoredContainer): number {
    const { freeBytes, case: chosenCase } = this.#setting;
    return chosenCase === "worst" && facts.usageBytes === undefined ? Math.min(mostRoomBytes, freeBytes) : 0;
  }
}
