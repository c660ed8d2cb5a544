import { z } from "zod";
import { isMapping } from "../input/field.ts";
import { bytesSchema, millicoresSchema } from "../input/quantity-schema.ts";
import {
  type Amounts,
  type Container,
  type Pod,
  type Resources,
  SYSTEM_PRIORITIES,
  withDefaultRequests,
} from "../kubernetes/pod.ts";
import { didYouMean, findLikelyMeant } from "../util/spelling.ts";

const WORKLOAD_FIELDS = ["usage", "outside", "formulas", "domain", "pressure", "expect", "survives", "victim"];

/** Without this, zod skips a check once any field has a mistake. */
const BESIDE_OTHER_MISTAKES = { when: ({ value }: z.core.ParsePayload): boolean => isMapping(value) };

/**
 * A schema for a part of a manifest. oomlab reads a few fields and drops the rest. A misspelt or misplaced field is
 * refused, because dropping it would change the result.
 */
export function manifestPart<Shape extends z.ZodRawShape>(
  shape: Shape,
  misplaced: Record<string, string> = {},
): z.ZodObject<Shape, z.core.$loose> {
  const read = Object.keys(shape);
  const advisories = new Map([
    ...Object.entries(misplaced).map(([key, parent]) => [key, `it belongs under ${parent}`] as const),
    ...WORKLOAD_FIELDS.map((key) => [key, "it belongs at the top of a workload, with no indent"] as const),
    ["priorityClass", "did you mean priorityClassName?"],
  ]);
  return z.looseObject(shape).superRefine((value, context) => {
    for (const key of Object.keys(value).filter((name) => !read.includes(name))) {
      const meant = findLikelyMeant(key, read);
      const advice = advisories.get(key) ?? (meant && `did you mean ${meant}?`);
      if (advice) context.addIssue({ code: "custom", path: [key], message: `is not a field here; ${advice}` });
    }
  }, BESIDE_OTHER_MISTAKES);
}

const OTHER_RESOURCE = /^(ephemeral-storage|hugepages-.+|.+\/.+)$/;

export const amountsSchema = z
  .looseObject({ memory: bytesSchema.optional(), cpu: millicoresSchema.optional() })
  .superRefine((amounts, context) => {
    for (const key of Object.keys(amounts)) {
      if (key === "memory" || key === "cpu" || OTHER_RESOURCE.test(key)) continue;
      context.addIssue({
        code: "custom",
        path: [key],
        message: `is not a resource${didYouMean(key, ["memory", "cpu"])}`,
      });
    }
  }, BESIDE_OTHER_MISTAKES);

const resourcesSchema = z.strictObject({
  requests: amountsSchema.nullish(),
  limits: amountsSchema.nullish(),
  claims: z.unknown().optional(),
});

export const nameSchema = z
  .string()
  .max(253)
  .regex(/^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$/i, "must be made of letters, digits, - and .");

const UNDER_RESOURCES = {
  requests: "resources",
  limits: "resources",
  memory: "resources.requests or resources.limits",
};

export const UNDER_SPEC = { containers: "spec", initContainers: "spec", priority: "spec", priorityClassName: "spec" };

const containerSchema = manifestPart(
  {
    name: nameSchema,
    resources: resourcesSchema.nullish(),
    restartPolicy: z.enum(["Always", "OnFailure", "Never"]).nullish(),
  },
  { ...UNDER_RESOURCES, ...UNDER_SPEC },
);

export const podSpecSchema = manifestPart(
  {
    containers: z.array(containerSchema).min(1),
    initContainers: z.array(containerSchema).nullish(),
    resources: resourcesSchema.nullish(),
    overhead: amountsSchema.nullish(),
    nodeName: z.string().nullish(),
    priority: z.int32().nullish(),
    priorityClassName: z.string().nullish(),
    runtimeClassName: z.string().nullish(),
    restartPolicy: z.enum(["Always", "OnFailure", "Never"]).nullish(),
  },
  UNDER_RESOURCES,
);

export type PodSpec = z.output<typeof podSpecSchema>;

/** Keeps only the fields that decide an oom_score_adj. Images, commands and environments are dropped here. */
export function toPod(name: string, spec: PodSpec): Pod {
  const toContainer = (container: PodSpec["containers"][number], role: Container["role"]): Container => ({
    name: container.name,
    role,
    resources: toResources(container.resources),
  });
  const podResources = toResources(spec.resources);
  const hasPodResources = Object.keys({ ...podResources.requests, ...podResources.limits }).length > 0;
  return withDefaultRequests({
    name,
    containers: [
      ...(spec.initContainers ?? []).map((one) =>
        toContainer(one, one.restartPolicy === "Always" ? "sidecar" : "init"),
      ),
      ...spec.containers.map((one) => toContainer(one, "regular")),
    ],
    ...(hasPodResources && { resources: podResources }),
    ...(spec.restartPolicy && spec.restartPolicy !== "Always" && { restartPolicy: spec.restartPolicy }),
    priority: SYSTEM_PRIORITIES.get(spec.priorityClassName ?? "") ?? spec.priority ?? 0,
    ...(spec.priorityClassName && { priorityClassName: spec.priorityClassName }),
  });
}

export function toAmounts(amounts: Amounts | null | undefined): Amounts {
  return {
    ...(amounts?.memory !== undefined && { memory: amounts.memory }),
    ...(amounts?.cpu !== undefined && { cpu: amounts.cpu }),
  };
}

function toResources(resources: PodSpec["resources"]): Resources {
  return { requests: toAmounts(resources?.requests), limits: toAmounts(resources?.limits) };
}
