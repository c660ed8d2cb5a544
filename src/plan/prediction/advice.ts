import type { Formula } from "../../kubernetes/formulas/formula.ts";
import { podNameOf, totalMemoryRequest } from "../../kubernetes/pod.ts";
import { highest } from "../../util/numbers.ts";
import { formatBytes } from "../../util/quantity.ts";
import { type Candidates, listCandidates } from "../../workload/candidates.ts";
import type { Workload } from "../../workload/workload.ts";
import { describeFix } from "../fix/describe-fix.ts";
import { listFixes } from "../fix/list-fixes.ts";
import { applyChange, type ResourceChange } from "../fix/resource-change.ts";
import { listPossibleRunaways } from "../runaway/workload-node.ts";
import { triggerOf } from "../triggers/choose-trigger.ts";
import { suddenOom } from "../triggers/sudden-oom.ts";
import { findFlips } from "./find-flips.ts";
import { predictVerdict } from "./predicted-verdict.ts";

/** The change to the kernel's first victim that makes a violated rule hold. Null where no request has a say in that. */
export function adviseOnViolation(workload: Workload, formula: Formula, candidates: Candidates): string | null {
  if (triggerOf(workload) !== suddenOom || workload.expect?.order) return null;
  const victim = suddenOom.rank(workload, candidates)[0]?.item;
  const ids = listPossibleRunaways(workload).find((replicas) => replicas.includes(victim?.container ?? ""));
  if (!victim || !ids || victim.hasFixedAdj) return null;

  const podNames = new Set(ids.map(podNameOf));
  const pods = workload.pods.filter(({ name }) => podNames.has(name));
  const withChange = (change: ResourceChange): Workload => ({
    ...workload,
    pods: workload.pods.map((pod) => (podNames.has(pod.name) ? applyChange(pod, change) : pod)),
  });
  const usage = new Map(candidates.containers.map((one) => [one.id, one.usageAssumed ? Infinity : one.usageBytes]));
  const roomBytes = workload.podsLimitBytes ?? workload.nodeMemoryBytes - workload.reservedBytes;
  const fix = listFixes({
    pods,
    containers: [victim.container.slice(podNameOf(victim.container).length + 1)],
    mostBytes: roomBytes,
    usageBytesOf: (name) => highest([0, ...pods.flatMap((pod) => usage.get(`${pod.name}/${name}`) ?? [])]),
    testsOf: () => [
      (change) => {
        const changed = withChange(change);
        return predictVerdict(changed, listCandidates(changed, formula)).verdict === "held";
      },
    ],
  }).find(({ change }) => {
    const changed = withChange(change);
    return (
      totalMemoryRequest(changed.pods) <= roomBytes && findFlips(changed, listCandidates(changed, formula)).length === 0
    );
  });
  if (!fix || !pods[0]) return `no change to ${victim.container} alone, that the node would admit, makes it hold`;
  const where = pods.length > 1 ? `in ${pods[0].name} and its ${pods.length - 1} other replicas` : `in ${pods[0].name}`;
  return `${where}, ${describeFix(fix, pods[0])}. That reserves ${formatBytes(fix.reservedBytes)} more, and the rule then holds`;
}
