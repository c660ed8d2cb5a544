import type { Plan } from "../plan/plan.ts";
import type { RunHeader } from "../record/run-format.ts";
import { highest } from "../util/numbers.ts";
import { needsAnotherTrial } from "../verdict/judge-cell.ts";
/** One trial to run. Its number is that of its folder. */
export interface ScheduledTrial {
  plan: Plan;
  number: number;
  seed: number;
  /** Which of the wanted valid trials it would be, from 1. */
  ordinal: number;
}

/** A trial that is still running counts as valid, so that no more are handed out than are wanted. */
interface Attempt {
  number: number;
  valid: boolean;
}

/** Decides which trial comes next. It does no I/O, so any number of nodes can ask it. */
export class Scheduler {
  readonly #run: Pick<RunHeader, "cells" | "seed" | "wantedTrials">;
  readonly #attempts: Map<Plan, Attempt[]>;

  /** `stored` has the trials that the run folder already holds. */
  constructor(run: Pick<RunHeader, "cells" | "seed" | "wantedTrials">, stored: Iterable<[Plan, Attempt[]]> = []) {
    this.#run = run;
    this.#attempts = new Map(stored);
  }

  needsTrial(plan: Plan): boolean {
    return needsAnotherTrial(this.#attemptsOf(plan), this.#run.wantedTrials);
  }

  /** How many more it would hand out, if all were valid. */
  missingTrials(plan: Plan): number {
    return this.needsTrial(plan)
      ? this.#run.wantedTrials - this.#attemptsOf(plan).filter(({ valid }) => valid).length
      : 0;
  }

  /** The plans alternate, so that a drift in the node touches them all alike. */
  next(plans: readonly Plan[]): ScheduledTrial | undefined {
    const [plan] = plans
      .filter((one) => this.needsTrial(one))
      .sort((a, b) => this.#attemptsOf(a).length - this.#attemptsOf(b).length);
    if (!plan) return undefined;
    const { cells, seed } = this.#run;
    const attempts = this.#attemptsOf(plan);
    const number = highest([0, ...attempts.map((attempt) => attempt.number)]) + 1;
    const ordinal = attempts.filter(({ valid }) => valid).length + 1;
    this.#attempts.set(plan, [...attempts, { number, valid: true }]);
    return { plan, number, ordinal, seed: seed + cells.indexOf(plan) + cells.length * (number - 1) };
  }

  /** Every trial that was handed out comes back here, also one that was cut short. */
  finish({ plan, number }: ScheduledTrial, valid: boolean): void {
    this.#attempts.set(
      plan,
      this.#attemptsOf(plan).map((attempt) => (attempt.number === number ? { number, valid } : attempt)),
    );
  }

  #attemptsOf(plan: Plan): Attempt[] {
    return this.#attempts.get(plan) ?? [];
  }
}
