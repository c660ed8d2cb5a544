import type { Formula } from "../../kubernetes/formulas/formula.ts";
import { podNameOf, totalMemoryRequest } from "../../kubernetes/pod.ts";
import { applyChange, describeFix, listFixes, type ResourceChange } from "../../model/fix.ts";
import { isOutside } from "../../model/kill.ts";
import { highest } from "../../util/numbers.ts";
import { formatBytes } from "../../util/quantity.ts";
import { type Candidates, listCandidates } from "../../workload/candidates.ts";
import type { Workload } from "../../workload/workload.ts";
import { triggerOf } from "../triggers/choose-trigger.ts";
import { suddenOom } from "../triggers/sudden-oom.ts";
import { hasFlip, predictVerdict } from "./verdict.ts";

/**
 * The change to the kernel's first victim that makes a violated rule hold. Null if no request can affect the verdict.
 */
export function adviseOnViolation(workload: Workload, formula: Formula, candidates: Candidates): string | null {
  if (triggerOf(workload) !== suddenOom || workload.expect?.order) return null;
  const victim = suddenOom.rank(workload, candidates)[0]?.item;
  if (!victim || isOutside(victim.container) || victim.hasFixedAdj) return null;

  const ids = workload.replicas.find((replicas) => replicas.includes(victim.container)) ?? [victim.container];
  const name = victim.container.slice(podNameOf(victim.container).length + 1);
  const podNames = new Set(ids.map(podNameOf));
  const pods = workload.pods.filter(({ name }) => podNames.has(name));
  const withChange = (change: ResourceChange): Workload => ({
    ...workload,
    pods: workload.pods.map((pod) => (podNames.has(pod.name) ? applyChange(pod, change) : pod)),
  });
  const holdsWith = (change: ResourceChange): boolean => {
    const changed = withChange(change);
    return predictVerdict(changed, listCandidates(changed, formula)).verdict === "held";
  };
  const usage = new Map(candidates.containers.map((one) => [one.id, one.usageAssumed ? Infinity : one.usageBytes]));
  const roomBytes = workload.podsLimitBytes ?? workload.nodeMemoryBytes - workload.reservedBytes;
  const fix = listFixes({
    pods,
    containers: [name],
    raisesTightLimits: false,
    mostBytes: roomBytes,
    usageBytesOf: (own) => highest(pods.map((pod) => usage.get(`${pod.name}/${own}`) ?? Infinity)),
    testsOf: () => [(wanted) => holdsWith(new Map([[name, wanted]]))],
    listSpared: (change) => (holdsWith(change) ? [name] : []),
  }).find(({ change }) => {
    const changed = withChange(change);
    return totalMemoryRequest(changed.pods) <= roomBytes && !hasFlip(changed, listCandidates(changed, formula), "held");
  });
  if (!fix || !pods[0]) return `no change to ${victim.container} alone both fits on the node and makes the rule hold`;
  const where = pods.length > 1 ? `in ${pods[0].name} and its ${pods.length - 1} other replicas` : `in ${pods[0].name}`;
  return `${where}, ${describeFix(fix, pods[0])}. That reserves ${formatBytes(fix.reservedBytes)} more, and the rule then holds`;
}
