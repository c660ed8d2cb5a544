import type { RunResult } from "../../verdict/result.ts";

export type Decided = "held" | "violated";
/** `impossible` is no verdict: no node could run the workload with those values. */
export type Outcome = Decided | "inconclusive" | "impossible";

/** One value for each axis. */
export type Point = readonly number[];

export interface SweptAxis {
  parameter: string;
  /** The ids of the containers that this axis changes. Empty for a setting of the node. */
  containers: string[];
  unit: "bytes" | "processes";
  scale: "linear" | "geometric";
  from: number;
  to: number;
  values: number[];
}

/** Neighbouring values of one parameter that have the same outcome, both ends included. */
export interface Range {
  from: number;
  to: number;
  verdict: Outcome;
}

export interface FormulaSweep {
  formula: string;
  /** A row for each value of the second axis, or one in all. A row has an entry for each value of the first. */
  verdicts: Outcome[][];
  /** Like `verdicts`: why a point is impossible, and else null. */
  whyImpossible: (string | null)[][];
  /** With one axis, the ranges that cover the axis. Each reason is for the value `reasonAt`. */
  ranges?: (Range & { reason: string; reasonAt: number })[];
  /** With two axes: one point for each outcome on the map. */
  examples?: { point: Point; verdict: Outcome; reason: string }[];
}

export interface FlipSide {
  value: number;
  verdict: Decided;
}

/** A side of a flip on a real node. */
export interface ObservedSide {
  /** What was really run: the nearest value that a trial can decide. */
  value: number;
  /** Its name among the run's results. */
  workload: string;
  verdict: Decided | "inconclusive";
  victims: string[];
}

export interface Confirmation {
  confirmed: boolean | null;
  /** Only where a confirmation was tried. */
  reason?: string;
  observed?: { below: ObservedSide; above: ObservedSide };
}

export interface SweptFlip extends Confirmation {
  formula: string;
  parameter: string;
  /** With two axes, the value of the other axis. */
  at?: { parameter: string; value: number };
  below: FlipSide;
  above: FlipSide;
}

/** Everything here is predicted, except `run` and each flip's confirmation. */
export interface SweepResult {
  workload: string;
  rule: string;
  /** Absent where it is varied. */
  nodeMemoryBytes?: number;
  kubernetesVersion?: string;
  axes: SweptAxis[];
  /** How many points were predicted under each formula before the flips were narrowed. */
  scanned: number;
  /** Notes on what changes along with a varied value, and what does not. */
  notes: string[];
  maps: FormulaSweep[];
  flips: SweptFlip[];
  run?: RunResult;
  /** The path of the HTML page, if one was written. */
  page?: string;
}

export function isDecided(outcome: Outcome | undefined): outcome is Decided {
  return outcome === "held" || outcome === "violated";
}

export function wasTried(flip: SweptFlip): flip is SweptFlip & { reason: string } {
  return flip.reason !== undefined;
}
