import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import type { Diagnostics } from "../input/diagnostics.ts";
import type { Field } from "../input/field.ts";
import type { Pod, Resources } from "../kubernetes/pod.ts";
import type { ManifestObject } from "./manifest-objects.ts";
import { amountsSchema, manifestPart, toAmounts } from "./pod-schema.ts";

/** What a LimitRange gives the containers that state nothing. */
export interface ContainerDefaults extends Resources {
  namespace?: string;
}

const amounts = amountsSchema.nullish();
const containerItemSchema = manifestPart({
  default: amounts,
  defaultRequest: amounts,
  min: amounts,
  max: amounts,
});
const limitRangeSchema = z.looseObject({
  metadata: z.looseObject({ namespace: z.string().nullish() }).nullish(),
  spec: z.looseObject({ limits: z.array(manifestPart({ type: z.string() })).nullish() }).nullish(),
});

export function readContainerDefaults(
  objects: readonly ManifestObject[],
  diagnostics: Diagnostics,
): ContainerDefaults[] {
  return objects
    .filter(({ kind }) => kind === "LimitRange")
    .flatMap(({ field }) => {
      const namespace = diagnostics.parse(field, limitRangeSchema)?.metadata?.namespace || undefined;
      // Items of other types bound other resources, such as a volume's storage.
      const items = field.at("spec", "limits").items();
      return items
        .filter((item) => item.at("type").value === "Container")
        .map((item) => {
          const bounds = diagnostics.parse(item, containerItemSchema);
          const limits = { ...toAmounts(bounds?.max), ...toAmounts(bounds?.default) };
          const requests = { ...toAmounts(bounds?.min), ...limits, ...toAmounts(bounds?.defaultRequest) };
          return { namespace, requests, limits };
        });
    });
}

/**
 * The pod after admission has applied the LimitRanges. An object with no namespace is assumed to share the namespace of
 * the others.
 */
export function withContainerDefaults(
  pod: Pod,
  { namespace, field }: { namespace: string | undefined; field: Field },
  all: readonly ContainerDefaults[],
  diagnostics: Diagnostics,
): Pod {
  const own = all.filter((one) => !namespace || !one.namespace || one.namespace === namespace);
  if (own.length === 0) return pod;
  const admitted = own.reduce(fillIn, pod);
  // The API server applies several LimitRanges in no fixed order.
  if (!isDeepStrictEqual(admitted, own.reduceRight(fillIn, pod)))
    diagnostics.refuse(
      field,
      "several LimitRanges would give this pod different resources. State its resources, or its namespace",
    );
  return admitted;
}

function fillIn(pod: Pod, defaults: Resources): Pod {
  const containers = pod.containers.map(({ resources: { requests, limits }, ...container }) => ({
    ...container,
    resources: { requests: { ...defaults.requests, ...requests }, limits: { ...defaults.limits, ...limits } },
  }));
  return { ...pod, containers };
}
