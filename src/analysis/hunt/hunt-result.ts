import type { RunResult } from "../../verdict/result.ts";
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
  countingErrorBytes: number;
  caveat: string;
  hunts: FormulaHunt[];
  /** With `--write`. The file is null if that formula has no find. */
  written?: { formula: string; file: string | null; next: string | null };
  /** With `--confirm`, and the only part that was observed. */
  run?: RunResult & { confirmations: Confirmation[] };
}

export const RATES_CAVEAT =
  "These rates are the model's, on a made-up population (docs/hunt.md). Another population gives other rates, and may rank the formulas otherwise. They do not say how often real clusters see an inversion.";
