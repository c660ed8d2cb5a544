import { REFERENCE_KERNEL } from "../../kernel/badness.ts";
import { podNameOf } from "../../kubernetes/pod.ts";
import { rankGroups } from "../../model/kill.ts";
import { type KillRule, predictKillOrder } from "../../model/rule.ts";
import { groupBy } from "../../util/group-by.ts";
import type { Candidates } from "../../workload/candidates.ts";
import { describeKillRule, findInvertedContainers, killRuleOf, requestSides } from "../../workload/expectation.ts";
import { whyOverfull } from "../../workload/model-node.ts";
import { oomTotalBytes, type Workload } from "../../workload/workload.ts";
import { whyProviderDoesNotFit } from "../fit.ts";
import { scaleGroups } from "../sizing/scaling.ts";
import { sizeForOom } from "../sizing/size-for-oom.ts";
import { nodeConfigOfKill, planKills } from "./kernel-kill.ts";
import type { KernelTriggerModel } from "./trigger.ts";
/** A filler takes the node's or the pods' memory faster than the kubelet can evict. */
export const suddenOom: KernelTriggerModel = {
  fate: "die",
  usesOomScoreAdj: true,
  nodeConfigOf: nodeConfigOfKill,
  describeRule: (workload) => describeKillRule(workload, ", then "),
  whyPointless: whyOverfull,
  whyProviderDoesNotFit,
  rank: (workload, { groups }) => rankGroups(groups, oomTotalBytes(workload), REFERENCE_KERNEL),
  predictDeaths: (workload, candidates) =>
    predictKillOrder(ruleOf(workload, candidates), {
      ...candidates,
      totalBytes: oomTotalBytes(workload),
      kernel: REFERENCE_KERNEL,
    }),
  plan(workload, candidates, siblings, capabilities) {
    const sizing = sizeForOom(workload, candidates, siblings, capabilities);
    if ("skipped" in sizing) return sizing;
    const { kernel } = capabilities;
    const deaths = predictKillOrder(ruleOf(workload, candidates), {
      kernel,
      totalBytes: sizing.domain.totalBytes,
      groups: sizing.groups,
      statedGroups: scaleGroups(candidates.statedGroups, sizing.factor ?? 1),
    });
    return { ...planKills(workload, sizing, deaths, kernel), trigger: { kind: "sudden-oom" } };
  },
  sensitivity: {
    rankings,
    depth: 1,
    mostWithin: (pod, own, siblingBytes) =>
      Math.max(own.requestBytes, (pod.resources?.requests.memory ?? 0) - siblingBytes),
  },
};

function ruleOf(workload: Workload, { containers }: Candidates): KillRule {
  return killRuleOf(workload, findInvertedContainers(workload, containers));
}

/**
 * Separate rankings for the containers within and above their requests, both at their real and at their stated sizes.
 */
function rankings(workload: Workload, { containers, groups, statedGroups }: Candidates): string[][] {
  return [...groupBy(containers, requestSides(workload.pods, containers)).values()].flatMap((side) => {
    const ids = new Set(side.map(({ id }) => id));
    return [groups, statedGroups].map((all) =>
      rankGroups(
        all.filter(({ container }) => ids.has(container)),
        oomTotalBytes(workload),
        REFERENCE_KERNEL,
      ).map(({ item }) => podNameOf(item.id)),
    );
  });
}
