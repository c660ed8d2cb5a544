import type { Ranked } from "../../kernel/ranking.ts";
import type { Pod } from "../../kubernetes/pod.ts";
import type { ProcessGroup } from "../../model/kill.ts";
import type { PlannedDeath, PredictedVerdict } from "../../model/rule.ts";
import type { CandidateContainer, Candidates } from "../../workload/candidates.ts";
import type { Workload } from "../../workload/workload.ts";
import type { Capabilities } from "../capabilities.ts";
import type { CellKey } from "../cell-key.ts";
import type { NodeConfig } from "../node-config.ts";
import type { Plan, Skip } from "../plan.ts";
/** The part of a plan that its trigger decides. */
export type TriggerPlan = Omit<Plan, keyof CellKey | "assumptions" | "flips" | "kernel" | "containers" | "rule">;

/** What the model knows of one way to make something die. */
export interface TriggerModel {
  /** As in "web would die". */
  fate: string;
  /** Whether a formula can change who goes first. */
  usesOomScoreAdj: boolean;
  /** The settings of the workload's node that can change this trigger's result. */
  nodeConfigOf(workload: Workload): NodeConfig;
  describeRule(workload: Workload): string;
  /** Why the workload cannot be judged by this trigger at all. */
  whyPointless?(workload: Workload): string | undefined;
  whyProviderDoesNotFit?(workload: Workload, candidates: Candidates, capabilities: Capabilities): Skip | undefined;
  /** The deaths on a node of true size. */
  predictDeaths(workload: Workload, candidates: Candidates): PlannedDeath[];
  /** Where the verdict does not follow from `predictDeaths`. */
  predictVerdict?(workload: Workload, candidates: Candidates): PredictedVerdict;
  /** `siblings` are the same workload under each of the run's formulas. */
  plan(
    workload: Workload,
    candidates: Candidates,
    siblings: readonly Candidates[],
    capabilities: Capabilities,
  ): TriggerPlan | Skip;
  /** Absent if no assumed value can affect this trigger's verdict. */
  sensitivity?: Sensitivity;
}

/** A trigger whose killer is the kernel. */
export interface KernelTriggerModel extends TriggerModel {
  /** In bytes, at the moment of the kill. */
  rank(workload: Workload, candidates: Candidates): Ranked<ProcessGroup>[];
}

/** What the search for assumed values that change a verdict needs to know of a trigger. */
export interface Sensitivity {
  /**
   * Lists of pod names. Apart from the pods that the rule names, only the first `depth` pods of each list can affect
   * the verdict.
   */
  rankings(workload: Workload, candidates: Candidates): string[][];
  depth: number;
  /** The largest usage at which a container is within its request, if the pod's other containers use `siblingBytes`. */
  mostWithin(pod: Pod, own: CandidateContainer, siblingBytes: number): number;
}
