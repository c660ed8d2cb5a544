import { podOomScoreAdjs } from "../../kubernetes/oom-score-adj.ts";
import { effectiveMemoryLimit, QOS_CLASSES } from "../../kubernetes/pod.ts";
import { qosClass } from "../../kubernetes/qos.ts";
import type { PodSource } from "../../manifests/pod-source.ts";
import { containerNamesOf } from "../../manifests/with-template.ts";
import { measuredBytesOf } from "../../model/check-fix.ts";
import { sum } from "../../util/numbers.ts";
import { exactQuantity, formatBytes } from "../../util/quantity.ts";
import { locate, ownerContainerOf, protectionIn, type Selector } from "./audit-node.ts";
import type { Regression } from "./audit-result.ts";
import type { NodeJudgement } from "./judge-node.ts";

/** Also covers a pod that no node would take, and a container that is renamed or not running. */
export function findQosFalls(sources: readonly PodSource[], selectors: readonly Selector[]): Regression[] {
  return sources.flatMap((source) => {
    const { pod, beforeChange: before, labelsBeforeChange: labels = source.labels } = source;
    if (!before) return [];
    const [qosBefore, qos] = [qosClass(before), qosClass(pod)];
    if (QOS_CLASSES.indexOf(qos) <= QOS_CLASSES.indexOf(qosBefore)) return [];
    const [wasProtected, isProtected] = [
      protectionIn(before, { labels }, selectors),
      protectionIn(pod, source, selectors),
    ];
    const oldNames = [...containerNamesOf(before)];
    const mattered = (name: string): boolean =>
      isProtected(name) !== false || (oldNames.includes(name) ? [name] : oldNames).some(wasProtected);
    return pod.containers
      .filter(({ name, role }) => role !== "init" && mattered(name))
      .map(({ name }) => ({
        ownerContainer: ownerContainerOf(source, name),
        code: "qos-falls" as const,
        to: qos,
        reason: `the pod's QoS class falls from ${qosBefore} to ${qos}`,
        location: locate({ source, name }),
      }));
  });
}

/** The harm that rendered templates do to protected containers, whether or not it makes a finding. */
export function findRegressions(
  { judged }: NodeJudgement,
  isKnownRisk: (ownerContainer: string) => boolean,
): Regression[] {
  if (!judged) return [];
  return judged.pods.flatMap(({ pod, containers }) => {
    const before = containers[0]?.container.source.beforeChange;
    if (!before) return [];
    const adjBefore = podOomScoreAdjs(judged.formula, before, judged.node.capacityBytes, judged.node.kubelet);
    const specs = new Map(before.containers.map((spec) => [spec.name, spec]));
    const podLimitBytes = pod.resources?.limits.memory || Infinity;
    const podUsageBytes = sum(containers.map(({ container }) => measuredBytesOf(container) ?? 0));
    const isPodLimitTooLow = podLimitBytes < Math.min(podUsageBytes, before.resources?.limits.memory || Infinity);
    return containers.flatMap((scored) => {
      const {
        container,
        limitBytes,
        oomScoreAdj: { estimate: adj },
      } = scored;
      const spec = specs.get(container.name);
      if (!spec || container.isProtected === false) return [];
      const [{ ownerContainer }, usageBytes] = [container.described, measuredBytesOf(container)];
      const regressions: Pick<Regression, "code" | "to" | "reason">[] = [];
      const oldAdj = adjBefore(spec);
      if (adj > oldAdj && (isKnownRisk(ownerContainer) || judged.best.threatTo(scored)(undefined, oldAdj)))
        regressions.push({
          code: "adj-rises",
          to: exactQuantity(scored.requestBytes),
          reason: `the container is already at risk, and its oom_score_adj rises from ${oldAdj} to ${adj}`,
        });
      const isLimitTooLow = limitBytes < Math.min(usageBytes ?? 0, effectiveMemoryLimit(before, spec) ?? Infinity);
      if (isLimitTooLow || isPodLimitTooLow) {
        const [whose, limit, usage] = isLimitTooLow
          ? ["the container's", limitBytes, usageBytes ?? 0]
          : ["the pod's", podLimitBytes, podUsageBytes];
        regressions.push({
          code: "limit-below-usage",
          to: exactQuantity(limit),
          reason: `${whose} new memory limit of ${formatBytes(limit)} is below the measured usage of ${formatBytes(usage)}`,
        });
      }
      return regressions.map((one) => ({ ownerContainer, ...one, location: locate(container) }));
    });
  });
}

/** The same for one change to one container, in any of its replicas. */
export function regressionKeyOf({
  ownerContainer,
  code,
  to,
}: Record<"ownerContainer" | "code" | "to", string>): string {
  return `${ownerContainer} ${code} ${to}`;
}
