import { z } from "zod";
import { kernelSchema } from "../kernel/badness.ts";
import { TESTED_DOMAINS } from "../kernel/oom-domain.ts";
import { type EvictablePod, evictablePodSchema } from "../kubernetes/eviction.ts";
import { storedPodSchema } from "../kubernetes/pod.ts";
import { processGroupSchema } from "../model/kill.ts";
import { growthSchema, KILLERS, liveRuleSchema, raceSchema } from "../model/race.ts";
import { plannedDeathSchema, VERDICTS } from "../model/rule.ts";
import { listSome } from "../util/spelling.ts";
import { candidateContainerSchema } from "../workload/candidates.ts";
import { type CellKey, cellKeySchema } from "./cell-key.ts";
import { flipSchema } from "./flip.ts";
import { testNodeConfigSchema } from "./node-config.ts";
import { scoreSourceKindOf } from "./score-source.ts";

export const METHODS = ["true-size", "aliased", "scaled", "stand-in", "cut-down"] as const;
export type Method = (typeof METHODS)[number];

const ids = z.array(z.string());

const liveTriggerSchema = z.object({
  kind: z.literal("live"),
  /** As `--formula` takes it. Only a formula that follows usage is stored, since a trial applies that every second. */
  formula: z.string().optional(),
  growths: z.array(growthSchema),
  rule: liveRuleSchema,
  /** Absent if the growth ends before an eviction threshold and before the pods' limit. */
  race: raceSchema.optional(),
  /** What the model expects if one killer wins every race. The victims are groups, or evicted pods. */
  outcomes: z.array(
    z.object({
      killer: z.enum(KILLERS),
      isPossible: z.boolean(),
      deaths: ids,
      firstVictims: ids,
      verdict: z.enum(VERDICTS),
      reason: z.string(),
    }),
  ),
  /** Why no trial can give a verdict. */
  doubt: z.string().optional(),
});
export type LiveTrigger = z.infer<typeof liveTriggerSchema>;

/** What makes something die. `triggers/` has a file for each, here and in `trial/` and `verdict/`. */
const triggerSchema = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("sudden-oom") }),
  z.object({ kind: z.literal("own-limit") }),
  z.object({ kind: z.literal("eviction"), availableBytes: z.number(), evictablePods: z.array(evictablePodSchema) }),
  z.object({
    kind: z.literal("runaway"),
    /** The default is a runaway. */
    scenario: z.enum(["runaway", "shared-burst"]).optional(),
    /** As `--formula` takes it. Only a formula that follows usage is stored, since a trial applies that before each kill. */
    formula: z.string().optional(),
    /** The containers that grow. With one process, that process grows. With several, the container adds more of them. */
    replicas: z.array(z.object({ id: z.string(), processes: z.number(), roomBytes: z.number() })),
    freeBytes: z.number(),
    mostKills: z.number().optional(),
  }),
  liveTriggerSchema,
  z.object({
    kind: z.literal("paged-leak"),
    /** The group that leaks. */
    leak: z.string(),
    bytesPerSecond: z.number(),
    /** The workload of the same node with an ample reservation. The control itself has none. */
    control: z.string().optional(),
    /** Why no trial can show that the node is safe. */
    doubt: z.string().optional(),
  }),
]);
export type Trigger = z.infer<typeof triggerSchema>;

/** All that a trial will do and expects to see. It is plain data, stored before the first trial. */
export const planSchema = cellKeySchema.extend({
  method: z.enum(METHODS),
  /** What usage is multiplied by, unless it is true. Containers keep their stated sizes, and groups have the real ones. */
  factor: z.number().optional(),
  /** An earlier formula that gives every process the same `oom_score_adj`. Its trials are this plan's too. */
  sharesWith: z.string().optional(),
  /** What the workload states and the rest of the plan does not show. */
  assumptions: z.object({ reservedBytes: z.number(), pinnedAdjs: z.record(z.string(), z.number()) }),
  /** Assumed values that would change the verdict. With any, no trial can decide it. */
  flips: z.array(flipSchema),
  /** The helper starts the processes itself, at the plan's oom_score_adj values. */
  withoutKubelet: z.literal(true).optional(),
  kernel: kernelSchema,
  node: testNodeConfigSchema,
  /** With the total that the kernel weighs `oom_score_adj` by there. A container's is with its death. */
  domain: z.object({ kind: z.enum(TESTED_DOMAINS), totalBytes: z.number() }),
  trigger: triggerSchema,
  pods: z.array(storedPodSchema),
  containers: z.array(candidateContainerSchema),
  groups: z.array(processGroupSchema),
  /** The real memory that the pods take. */
  footprintBytes: z.number(),
  /** By container: what its cgroup is charged for beyond that, with nothing allocated. */
  reservations: z.record(z.string(), z.number()).optional(),
  rule: z.string(),
  deaths: z.array(plannedDeathSchema).min(1),
  /** The groups that no kill may take along. */
  mustSurvive: ids,
  countingErrorBytes: z.number(),
  /** How far a process may be from its planned size in a valid trial. */
  toleranceBytes: z.number(),
});
export type Plan = z.infer<typeof planSchema>;

export const skippedCellSchema = cellKeySchema.extend({
  skipped: z.string(),
  /** No cluster of this type can run it, whatever its settings and its machine. */
  isUnsupported: z.boolean().optional(),
});
export type SkippedCell = z.infer<typeof skippedCellSchema>;
export type Skip = Omit<SkippedCell, keyof CellKey>;

export type Cell = Plan | SkippedCell;

export function evictablePodsOf({ trigger }: Plan): EvictablePod[] {
  return trigger.kind === "eviction" ? trigger.evictablePods : [];
}

export function isPlanned(cell: Cell): cell is Plan {
  return !("skipped" in cell);
}

/** Why no outcome of these deaths could break the rule, if none could. */
export function findNothingToTest({
  deaths,
  containers,
  trigger,
}: Pick<Plan, "deaths" | "containers"> & { trigger?: Trigger }): string | undefined {
  if (trigger?.kind === "live" || deaths.some(({ violatingVictims }) => violatingVictims.length > 0)) return undefined;
  const assumed = containers.filter(({ usageAssumed }) => usageAssumed).map(({ id }) => id);
  if (assumed.length === containers.length) return "nothing to test: give usage";
  const proviso = assumed.length > 0 ? ` at the sizes assumed for ${listSome(assumed)}` : "";
  return `nothing to test: no possible victim could break the rule${proviso}`;
}

/** With nothing stated and nothing to test, a trial would only show who dies of oomlab's own assumptions. */
export function isWorthRunning(cell: Cell): cell is Plan {
  if (!isPlanned(cell)) return false;
  const statesSomething =
    cell.groups.some(({ hasFixedAdj }) => hasFixedAdj) || cell.containers.some(({ usageAssumed }) => !usageAssumed);
  return statesSomething || scoreSourceKindOf(cell) === "kubelet" || findNothingToTest(cell) === undefined;
}
