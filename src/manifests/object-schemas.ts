import { z } from "zod";
import type { Path } from "../input/schema-mistakes.ts";
import { amountsSchema, manifestPart, nameSchema, podSpecSchema, UNDER_SPEC } from "./pod-schema.ts";
import { podStatusSchema } from "./pod-status.ts";

const metadataSchema = z
  .looseObject({
    name: nameSchema.nullish(),
    generateName: z
      .string()
      .transform((prefix) => prefix.replace(/[-.]$/, ""))
      .pipe(nameSchema)
      .nullish(),
    namespace: nameSchema.or(z.literal("")).nullish(),
    uid: z.string().nullish(),
    ownerReferences: z.array(z.looseObject({ kind: z.string(), name: z.string() })).nullish(),
  })
  .refine(({ name, generateName }) => name ?? generateName, { path: ["name"], error: "is missing" });

export type Metadata = z.output<typeof metadataSchema>;

export const podSchema = manifestPart(
  {
    kind: z.preprocess((kind) => kind || "Pod", z.literal("Pod")).optional(),
    metadata: metadataSchema,
    spec: podSpecSchema,
    status: podStatusSchema.nullish(),
  },
  { ...UNDER_SPEC, resources: "spec" },
);

const UNDER_TEMPLATE = Object.fromEntries(
  [...Object.keys(UNDER_SPEC), "resources"].map((key) => [key, "template.spec"]),
);

export const controllerSchema = manifestPart({ metadata: metadataSchema }, { ...UNDER_TEMPLATE, replicas: "spec" });

const count = z.int().min(0).nullish();

export const controllerSpecSchema = manifestPart(
  {
    replicas: count,
    parallelism: count,
    completions: count,
    ordinals: z.looseObject({ start: count }).nullish(),
    template: manifestPart({ spec: podSpecSchema }, { ...UNDER_TEMPLATE, replicas: "the controller's spec" }),
  },
  UNDER_TEMPLATE,
);

type ControllerSpec = z.output<typeof controllerSpecSchema>;

export interface ControllerKind {
  specPath: Path;
  /** On one node, at one time. */
  podCount(spec: ControllerSpec): number;
}

const replicated: ControllerKind = { specPath: ["spec"], podCount: ({ replicas }) => replicas ?? 1 };
const job: ControllerKind = {
  specPath: ["spec"],
  podCount: ({ parallelism, completions }) => Math.min(parallelism ?? 1, completions ?? Number.POSITIVE_INFINITY),
};

export const CONTROLLER_KINDS: ReadonlyMap<string, ControllerKind> = new Map([
  ["Deployment", replicated],
  ["StatefulSet", replicated],
  ["ReplicaSet", replicated],
  ["ReplicationController", replicated],
  ["DaemonSet", { specPath: ["spec"], podCount: () => 1 }],
  ["Job", job],
  ["CronJob", { ...job, specPath: ["spec", "jobTemplate", "spec"] }],
]);

export const priorityClassSchema = manifestPart({
  metadata: z.looseObject({ name: nameSchema }),
  value: z.int32(),
  globalDefault: z.boolean().nullish(),
});

export const runtimeClassSchema = manifestPart({
  metadata: z.looseObject({ name: nameSchema }),
  overhead: manifestPart({ podFixed: amountsSchema.nullish() }).nullish(),
});
