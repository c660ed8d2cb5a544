import type { Field } from "../input/field.ts";

const TEST_HOOK = /^\s*test(-success|-failure)?\s*$/;

/** Why an object starts no pod on a Linux node once it is installed. */
export function findSkipReason(object: Field, podSpec: Field): string | undefined {
  if (object.at("spec", "suspend").value === true) return "suspended";
  const systems = [podSpec.at("os", "name"), podSpec.at("nodeSelector", "kubernetes.io/os")];
  if (systems.some(({ value }) => value === "windows")) return "for Windows";
  const hooks = object.at("metadata", "annotations", "helm.sh/hook").value;
  return typeof hooks === "string" && hooks.split(",").every((hook) => TEST_HOOK.test(hook))
    ? "a Helm test"
    : undefined;
}

/** By the status that a cluster gave it. */
export function hasNothingToRun(controller: Field): boolean {
  const isEnding = (condition: Field): boolean =>
    ["Complete", "Failed"].some((type) => condition.at("type").value === type) &&
    condition.at("status").value === "True";
  // Generators print a status of zeros too, but no uid.
  const fitsNoNode =
    controller.at("status", "desiredNumberScheduled").value === 0 && Boolean(controller.at("metadata", "uid").value);
  return fitsNoNode || controller.at("status", "conditions").items().some(isEnding);
}
