import type { RunResult } from "../../verdict/result.ts";
import type { SampledRun } from "./full-nodes/sampled-run.ts";
import type { FullNodes } from "./full-nodes/survey.ts";
import type { Tuning } from "./full-nodes/tuning.ts";
import type { Rates } from "./search.ts";

export interface ReportedCounterexample {
  workload: string;
  yaml: string;
  predicted: { victim: string; marginBytes: number; scores: Record<string, number> };
}

export interface FormulaHunt {
  formula: string;
  modelRates: Rates;
  find: ReportedCounterexample | null;
}

export interface Confirmation {
  formula: string;
  /** Null if the run was inconclusive. */
  confirmed: boolean | null;
  reason: string;
}

export interface HuntResult {
  seed: number;
  samples: number;
  fullNodes: FullNodes;
  /** Where a formula has ranges. */
  tuning?: Tuning;
  countingErrorBytes: number;
  /** A warning about the rates in `hunts`. */
  caveat: string;
  hunts: FormulaHunt[];
  /** Present with `--write`. The file is null if that formula has no counterexample. */
  written?: { formula: string; file: string | null; next: string | null };
  /** What a real kernel did, with `--confirm` and no count. */
  run?: RunResult & { confirmations: Confirmation[] };
  /** What a real kernel did, with `--confirm N`. */
  sampledRun?: SampledRun;
}

export const RATES_CAVEAT =
  "These rates are predicted for a made-up population of workloads (docs/hunt.md). Another population gives other rates, and may rank the formulas differently. The rates do not say how often real clusters see an inversion.";
