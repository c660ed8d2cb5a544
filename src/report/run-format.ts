import { z } from "zod";
import type { ClusterSetup } from "../cluster/cluster.ts";
import { type Evidence, SQUEEZE_ENDS } from "../model/evidence.ts";
import { ASSUMPTIONS } from "../model/flip.ts";
import type { Shard } from "../model/matrix.ts";
import { type Cell, METHODS, type Plan } from "../model/plan.ts";
import type { Pod } from "../model/pod.ts";
import { VERDICTS } from "../model/predicted-verdict.ts";
import { QOS_CLASSES } from "../model/qos.ts";
import { DOMAIN_KINDS, PRESSURES } from "../model/workload.ts";

/** Users keep run folders. A change that old ones do not meet needs a new version and a migration. */
export const FORMAT_VERSION = 1;

/** What a run set out to do: `run.json`. */
export interface RunHeader {
  formatVersion: number;
  oomlabVersion: string;
  createdAt: string;
  wantedTrials: number;
  cells: Cell[];
  seed?: number;
  /** `matrix` tells the shards of one run from those of another. */
  shard?: Shard & { matrix: string };
  /** The user's own, as NAME=EXPRESSION. */
  formulas?: string[];
  setup?: ClusterSetup;
}

const text = z.string();
const texts = z.array(text);
const number = z.number();

const amounts = z.object({ memory: number.optional(), cpu: number.optional() });
const resources = z.object({ requests: amounts, limits: amounts });

const pod: z.ZodType<Pod> = z.object({
  name: text,
  containers: z.array(z.object({ name: text, role: z.enum(["regular", "init", "sidecar"]), resources })),
  resources: resources.optional(),
  overheadMemoryBytes: number.optional(),
  priority: number,
  priorityClassName: text.optional(),
});

const cellKey = {
  workload: text,
  formula: text,
  cluster: text,
  nodeMemoryBytes: number,
  pressure: z.enum(PRESSURES),
};
const death = z.object({
  leaders: texts,
  marginBytes: number.nullable(),
  breaking: texts,
  limit: z.object({ container: text, bytes: number }).optional(),
});

const verdictAt = z.object({ value: number, verdict: z.enum(VERDICTS) });

const plan: z.ZodType<Plan> = z.object({
  ...cellKey,
  method: z.enum(METHODS),
  factor: number.optional(),
  sharesWith: text.optional(),
  premises: z
    .object({
      podsLimitBytes: number.nullable(),
      pinnedScores: z.record(text, number),
      reservedBytes: number.optional(),
      swapBytes: number.optional(),
    })
    .optional(),
  flips: z
    .array(z.object({ assumption: z.enum(ASSUMPTIONS), subjects: texts, below: verdictAt, above: verdictAt }))
    .optional(),
  kernel: z.object({ pageBytes: number, cpus: number }),
  domain: z.object({ kind: z.enum(DOMAIN_KINDS), totalBytes: number }),
  node: z.object({
    memoryBytes: number.optional(),
    podsLimitBytes: number.optional(),
    groupKill: z.boolean(),
    evictionThresholdBytes: number.optional(),
  }),
  trigger: z.union([
    z.object({ kind: z.literal("squeeze") }),
    z.object({ kind: z.literal("limit") }),
    z.object({
      kind: z.literal("eviction"),
      availableBytes: number,
      standings: z.array(z.object({ pod: text, priority: number, requestBytes: number, usageBytes: number })),
    }),
  ]),
  footprintBytes: number,
  mustSurvive: texts,
  pods: z.array(pod),
  containers: z.array(
    z.object({
      id: text,
      qos: z.enum(QOS_CLASSES),
      requestBytes: number,
      limitBytes: number.nullable(),
      usageBytes: number,
      usageAssumed: z.boolean(),
      processesAssumed: z.boolean().optional(),
      oomScoreAdj: number,
    }),
  ),
  groups: z.array(
    z.object({
      id: text,
      container: text,
      count: number,
      steadyBytes: number,
      bytes: number,
      oomScoreAdj: number,
      hasFixedScore: z.boolean().optional(),
      burstBytesPerSecond: number.optional(),
      aliasedBytes: number.optional(),
    }),
  ),
  rule: text,
  deaths: z.array(death).min(1),
  countingErrorBytes: number,
  toleranceBytes: number,
});

export const versionSchema = z.object({ formatVersion: z.int().positive() });

export const headerSchema: z.ZodType<RunHeader> = versionSchema.extend({
  oomlabVersion: text,
  createdAt: text,
  wantedTrials: z.int().positive(),
  seed: number.optional(),
  shard: z.object({ index: z.int().positive(), count: z.int().positive().max(10_000), matrix: text }).optional(),
  formulas: texts.optional(),
  setup: z
    .object({ settings: text, featureGates: z.record(text, z.boolean()).optional(), hasOwnKubernetes: z.boolean() })
    .optional(),
  cells: z.array(z.union([plan, z.object({ ...cellKey, skipped: text, isUnsupported: z.boolean().optional() })])),
});

/** `evidence.json`. The kernel's log lies beside it as plain text. */
export const evidenceSchema: z.ZodType<Omit<Evidence, "kernelLog">> = z.object({
  startedAt: text,
  seconds: number,
  startSeed: number.optional(),
  node: z.object({
    capacityBytes: number,
    kernel: text,
    kubelet: text,
    runtime: text,
    platform: text,
    bootId: text,
    containerId: text.optional(),
    swapBytes: number.optional(),
  }),
  processes: z.array(z.object({ name: text, group: text })),
  assignments: z.array(z.object({ container: text, qos: text, oomScoreAdj: number })),
  plan: plan.optional(),
  workingSets: z.array(z.object({ pod: text, bytes: number })).optional(),
  evictions: z.array(z.object({ pod: text, message: text })).optional(),
  squeezes: z.array(z.enum(SQUEEZE_ENDS)),
  statuses: z.array(
    z.object({
      container: text,
      state: z.enum(["running", "waiting", "terminated"]),
      reason: text.nullable(),
      exitCode: number.nullable(),
    }),
  ),
  failure: text.nullable(),
});
