// Migrates run folders of format 1 as they are read. These schemas name only what format 2 has changed.

import { z } from "zod";
import { type NodeSoftware, OWN_KUBERNETES } from "../plan/node-config.ts";
import { type Evidence, evidenceSchema } from "./evidence.ts";
import { headerSchema, type RunHeader } from "./run-format.ts";

const ids = z.array(z.string());
const TRIGGER_KINDS = { squeeze: "sudden-oom", limit: "own-limit", eviction: "eviction" } as const;
/**
 * Format 1 records only the reason for a skip, so the reason's text must show whether the cluster could never run the
 * cell.
 */
const NEVER_RUNS =
  /memory\.available is the whole engine's|outside any pod take no part|no runtime class|pins a pod to a formula|a test node runs at most|but nodes of the/;

const planFields = z.looseObject({
  method: z.string(),
  premises: z
    .object({ podsLimitBytes: z.number().nullable(), pinnedScores: z.record(z.string(), z.number()) })
    .optional(),
  node: z.looseObject({
    memoryBytes: z.number().optional(),
    podsLimitBytes: z.number().optional(),
    groupKill: z.boolean(),
  }),
  trigger: z.looseObject({ kind: z.enum(["squeeze", "limit", "eviction"]), standings: z.unknown().optional() }),
  containers: z.array(z.looseObject({})),
  groups: z.array(z.looseObject({ hasFixedScore: z.boolean().optional() })),
  deaths: z.array(z.looseObject({ leaders: ids, breaking: ids })),
});

function migratePlan(plan: z.infer<typeof planFields>, software: NodeSoftware): object {
  const { premises, node, trigger, method } = plan;
  const { memoryBytes, ...restOfNode } = node;
  const isScaled = method === "scaled" || method === "stand-in";
  const podsLimitBytes = premises?.podsLimitBytes ?? (isScaled ? undefined : node.podsLimitBytes);
  return {
    ...plan,
    ...software,
    ...(podsLimitBytes && { podsLimitBytes }),
    ...(!node.groupKill && { groupKill: false }),
    assumptions: { reservedBytes: 0, pinnedAdjs: premises?.pinnedScores ?? {} },
    flips: [],
    node: { ...restOfNode, ...(memoryBytes && { nodeMemoryBytes: memoryBytes }), ...software },
    trigger: { ...trigger, kind: TRIGGER_KINDS[trigger.kind], evictablePods: trigger.standings },
    containers: plan.containers.map((container) => ({ ...container, processesAssumed: container.usageAssumed })),
    groups: plan.groups.map((group) => ({ ...group, ...(group.hasFixedScore && { hasFixedAdj: true }) })),
    deaths: plan.deaths.map((death) => ({
      ...death,
      predictedVictims: death.leaders,
      violatingVictims: death.breaking,
    })),
  };
}

export const headerFromFormat1: z.ZodType<RunHeader> = z
  .looseObject({
    setup: z
      .object({
        settings: z.string(),
        featureGates: z.record(z.string(), z.boolean()).optional(),
        hasOwnKubernetes: z.boolean(),
      })
      .optional(),
    cells: z.array(z.union([z.looseObject({ skipped: z.string() }), planFields])),
  })
  .transform(({ setup, cells, ...header }): unknown => {
    const software = {
      ...(setup?.hasOwnKubernetes && { kubernetesVersion: OWN_KUBERNETES }),
      ...(setup?.featureGates && { featureGates: setup.featureGates }),
    };
    return {
      seed: 0,
      formulas: [],
      ...header,
      clusterFingerprint: setup?.settings ?? "",
      cells: cells.map((cell) =>
        typeof cell.skipped === "string"
          ? { ...cell, ...software, ...(NEVER_RUNS.test(cell.skipped) && { isUnsupported: true }) }
          : migratePlan(planFields.parse(cell), software),
      ),
    };
  })
  .pipe(headerSchema);

/** `software` is that of the trial's cell. */
export function evidenceFromFormat1(software: NodeSoftware): z.ZodType<Omit<Evidence, "kernelLog">> {
  return z
    .looseObject({ plan: planFields.optional() })
    .transform(({ plan, ...evidence }): unknown => ({
      startSeed: 0,
      workingSets: [],
      evictions: [],
      ...evidence,
      ...(plan && { plan: migratePlan(plan, software) }),
    }))
    .pipe(evidenceSchema);
}
