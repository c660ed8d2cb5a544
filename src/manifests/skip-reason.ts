import type { Field } from "../input/field.ts";

/** By annotation, the hooks that do not run in an install, an upgrade or a sync that succeeds. */
const IDLE_HOOKS = [
  { annotation: "helm.sh/hook", reason: "a Helm test", hooks: /^test(-success|-failure)?$/i },
  { annotation: "helm.sh/hook", reason: "a Helm delete or rollback hook", hooks: /^(pre|post)-(delete|rollback)$/i },
  {
    annotation: "argocd.argoproj.io/hook",
    reason: "an Argo CD hook that a successful sync does not run",
    hooks: /^(PreDelete|PostDelete|SyncFail|Skip)$/,
  },
];

/** Why an object starts no pod once it is installed. */
export function findSkipReason(object: Field): string | undefined {
  return object.at("spec", "suspend").value === true ? "suspended" : findIdleHookReason(object);
}

/** Undefined unless every hook that the object names is idle. A hook that has a uid was created, so it does run. */
export function findIdleHookReason(object: Field): string | undefined {
  if (object.at("metadata", "uid").value) return undefined;
  const reasons = [...new Set(IDLE_HOOKS.map(({ annotation }) => annotation))].flatMap((annotation) => {
    const { value } = object.at("metadata", "annotations", annotation);
    return (typeof value === "string" ? value.split(",") : []).map(
      (hook) => IDLE_HOOKS.find((idle) => idle.annotation === annotation && idle.hooks.test(hook.trim()))?.reason,
    );
  });
  return reasons.includes(undefined) ? undefined : reasons[0];
}

/** Judges by the status that a cluster gave the controller. */
export function hasNothingToRun(controller: Field): boolean {
  const isEnding = (condition: Field): boolean =>
    ["Complete", "Failed"].some((type) => condition.at("type").value === type) &&
    condition.at("status").value === "True";
  // Tools that generate manifests also print a status of zeros, but they give no uid.
  const fitsNoNode =
    controller.at("status", "desiredNumberScheduled").value === 0 && Boolean(controller.at("metadata", "uid").value);
  return fitsNoNode || controller.at("status", "conditions").items().some(isEnding);
}
