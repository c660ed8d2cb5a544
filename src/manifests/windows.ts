import type { Field } from "../input/field.ts";
import type { ManifestObject } from "./manifest-objects.ts";

export type OperatingSystem = "linux" | "windows";

const OS_LABELS = ["kubernetes.io/os", "beta.kubernetes.io/os"];
/** Only a Windows kubelet sets this label. */
const BUILD_LABEL = "node.kubernetes.io/windows-build";

function systemNamed({ value }: Field): OperatingSystem | undefined {
  return value === "linux" || value === "windows" ? value : undefined;
}

/** `labels` are a Node's, or a `nodeSelector`. */
function systemOfLabels(labels: Field): OperatingSystem | undefined {
  const [named] = OS_LABELS.flatMap((label) => systemNamed(labels.at(label)) ?? []);
  return named ?? (labels.at(BUILD_LABEL).value ? "windows" : undefined);
}

export function systemOfNode(node: Field): OperatingSystem | undefined {
  return systemNamed(node.at("status", "nodeInfo", "operatingSystem")) ?? systemOfLabels(node.at("metadata", "labels"));
}

/** The names of the RuntimeClasses that send their pods to Windows nodes. */
export function listWindowsRuntimes(objects: readonly ManifestObject[]): Set<unknown> {
  const isForWindows = ({ kind, field }: ManifestObject): boolean =>
    kind === "RuntimeClass" && systemOfLabels(field.at("scheduling", "nodeSelector")) === "windows";
  return new Set(objects.filter(isForWindows).flatMap(({ field }) => field.at("metadata", "name").value ?? []));
}

/** Undefined if the pod could run on either system. */
export function systemOfPod(spec: Field, windowsRuntimes: ReadonlySet<unknown>): OperatingSystem | undefined {
  const stated = systemNamed(spec.at("os", "name")) ?? systemOfLabels(spec.at("nodeSelector"));
  if (stated) return stated;
  // A node must match one of the terms, and all the expressions in that term.
  const terms = spec
    .at("affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms")
    .items();
  const isForWindows =
    (terms.length > 0 && terms.every((term) => term.at("matchExpressions").items().some(requiresWindows))) ||
    windowsRuntimes.has(spec.at("runtimeClassName").value) ||
    [spec, ...spec.at("containers").items()].some(
      (holder) => holder.at("securityContext", "windowsOptions", "hostProcess").value === true,
    );
  return isForWindows ? "windows" : undefined;
}

function requiresWindows(expression: Field): boolean {
  const [key, operator] = [expression.at("key").value, expression.at("operator").value];
  if (key === BUILD_LABEL) return operator === "In" || operator === "Exists";
  if (!OS_LABELS.some((label) => label === key)) return false;
  const systems = expression.at("values").items().map(systemNamed);
  if (operator === "NotIn") return systems.includes("linux");
  return operator === "In" && systems.includes("windows") && !systems.includes("linux");
}
