import type { Diagnostics } from "../input/diagnostics.ts";
import type { Field } from "../input/field.ts";
import { doubtSize } from "../input/quantity-schema.ts";
import { asNewPod, qosClass } from "../kubernetes/qos.ts";
import type { PodSource } from "./pod-source.ts";

/** Warns of fields that are valid, but that may not do what their author expects. */
export function warnAboutPod(source: PodSource, diagnostics: Diagnostics): void {
  const { pod, field, specField, count, unknownPriorityClass, unknownRuntimeClass } = source;
  const containers = [...specField.at("initContainers").items(), ...specField.at("containers").items()];
  for (const holder of [specField, ...containers]) {
    warnAboutSize(holder.at("resources", "requests", "memory"), diagnostics);
    warnAboutSize(holder.at("resources", "limits", "memory"), diagnostics);
  }
  if (pod.resources && Object.keys({ ...pod.resources.requests, ...pod.resources.limits }).length === 0) {
    diagnostics.warn(
      specField.at("resources"),
      "this field has no cpu or memory, which makes the pod BestEffort on Kubernetes 1.34 and in oomlab. Remove the field to let the containers decide the QoS class",
    );
  }
  if (pod.statusQosClass) {
    diagnostics.warn(
      field.at("status", "qosClass"),
      `${pod.name} is treated as ${pod.statusQosClass}, because its kubelet uses this field. A new pod with the same resources would be ${qosClass(asNewPod(pod))}`,
    );
  }
  if (unknownPriorityClass)
    diagnostics.note(`warning: no manifest has the PriorityClass ${unknownPriorityClass}, so its pods get priority 0`);
  if (unknownRuntimeClass)
    diagnostics.note(`warning: no manifest has the RuntimeClass ${unknownRuntimeClass}, so its pods get no overhead`);
  const antiAffinity = specField.at("affinity", "podAntiAffinity", "requiredDuringSchedulingIgnoredDuringExecution");
  if (count > 1 && antiAffinity.items().length > 0)
    diagnostics.warn(antiAffinity, `this may keep the ${count} replicas apart, but oomlab puts them on one node`);
}

export function warnAboutSize(field: Field, diagnostics: Diagnostics): void {
  const doubt = doubtSize(field.value);
  if (doubt) diagnostics.warn(field, doubt);
}
