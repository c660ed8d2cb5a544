import type { Formula } from "../../kubernetes/formulas/formula.ts";
import { reasonUnder, verdictUnder } from "../../plan/prediction/prediction.ts";
import { InputError } from "../../util/errors.ts";
import type { Workload } from "../../workload/workload.ts";
import { type Axis, NODE_MEMORY } from "./axis.ts";
import { impossibilityTest } from "./impossible.ts";
import { relevantPods } from "./relevant-pods.ts";
import type { Outcome, Point } from "./sweep-result.ts";
import { variedPodNames, workloadAt } from "./workload-at.ts";

export interface PointOutcome {
  verdict: Outcome;
  whyImpossible?: string;
}

/** What `predict` says at any point, under one formula. */
export interface FormulaModel {
  formula: Formula;
  /** The same under every formula. */
  whyRuledOut(point: Point): string | undefined;
  outcomeAt(point: Point): PointOutcome;
  /** Much slower than the outcome. */
  reasonAt(point: Point): string;
}

export function modelsOf(workload: Workload, axes: readonly Axis[], formulas: readonly Formula[]): FormulaModel[] {
  const test = impossibilityTest(workload, axes);
  const tested = new Map<number | undefined, Map<number | undefined, string | undefined>>();
  const whyRuledOut = (point: Point): string | undefined => {
    const row = remember(tested, point[1], () => new Map());
    return remember(row, point[0], () => test(point));
  };
  const cutAt = relevantPods(workload, variedPodNames(axes));
  const sizeIndex = axes.findIndex(({ field }) => field === NODE_MEMORY);

  return formulas.map((formula) => {
    const cuts = new Map<number, Workload>();
    const relevantAt = (point: Point): Workload => {
      // Along the node's size alone, no cut would be used twice.
      if (!cutAt || (sizeIndex >= 0 && axes.length === 1)) return workload;
      return remember(cuts, point[sizeIndex] ?? workload.nodeMemoryBytes, (bytes) => cutAt(bytes, formula));
    };
    const outcomeAt = (point: Point): PointOutcome => {
      const whyImpossible = whyRuledOut(point);
      if (whyImpossible) return { verdict: "impossible", whyImpossible };
      try {
        return { verdict: verdictUnder(workloadAt(relevantAt(point), axes, point), formula) };
      } catch (error) {
        // An expression may have no value here, or an order more victims than there are processes.
        if (error instanceof InputError) return { verdict: "impossible", whyImpossible: error.message };
        throw error;
      }
    };
    const reasonAt = (point: Point): string =>
      outcomeAt(point).whyImpossible ?? reasonUnder(workloadAt(workload, axes, point), formula);
    return { formula, whyRuledOut, outcomeAt, reasonAt };
  });
}

function remember<Key, Value>(known: Map<Key, Value>, key: Key, compute: (key: Key) => Value): Value {
  if (!known.has(key)) known.set(key, compute(key));
  return known.get(key) as Value;
}
