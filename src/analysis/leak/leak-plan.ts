// The trials of `leak`: one leaking pod and a few bystanders, on a node with the user's settings.

import { legacy } from "../../kubernetes/formulas/legacy.ts";
import { firstThresholdBytes } from "../../model/race.ts";
import { keptFreeBytesOf, reservationFor } from "../../model/reservation.ts";
import type { Capabilities } from "../../plan/capabilities.ts";
import { asPagedLeak, guestBytesFor, PAGED_PODS } from "../../plan/paged-leak.ts";
import { isPlanned, type Plan } from "../../plan/plan.ts";
import { planWorkload } from "../../plan/planner.ts";
import { fromFormula } from "../../plan/score-source.ts";
import { InputError } from "../../util/errors.ts";
import { highest } from "../../util/numbers.ts";
import { formatBytes } from "../../util/quantity.ts";
import { parseWorkload } from "../../workload/load-workload.ts";
import type { LeakNode } from "./leak-node.ts";

export interface LeakExperiment {
  stated: LeakNode;
  /** It is the control of a node that can hang, and the proof of `--fix`. */
  fixed: LeakNode;
  wantsFix: boolean;
  systemBytes: number;
  rates: readonly number[];
  diskIops: number;
  /** The largest guest of real memory that the host affords. */
  affordableBytes: number;
  /** Why no trial can show that the node is safe. */
  doubt: string | undefined;
}

const BYSTANDERS = Array.from({ length: PAGED_PODS - 1 }, (_, index) => `bystander-${index + 1}`);

/** With a margin, the pods' limit comes so long before the node runs out that the daemons need not be real. */
function canHang({ capacityBytes, reservedBytes }: LeakNode, systemBytes: number): boolean {
  return reservedBytes < reservationFor(capacityBytes, systemBytes);
}

/** One plan for each rate, with the stated settings and with the fixed ones. */
export async function planLeak(
  experiment: LeakExperiment,
  capabilities: Capabilities,
): Promise<{ stated: Plan[]; fixed: Plan[] }> {
  const { stated, fixed, wantsFix, systemBytes, rates, diskIops, affordableBytes, doubt } = experiment;
  const { capacityBytes } = stated;
  const isPaged = canHang(stated, systemBytes);
  const outsideBytes = highest(
    [stated, fixed].map(
      ({ reservedBytes, thresholds }) =>
        Math.max(reservedBytes, systemBytes + keptFreeBytesOf(capacityBytes)) + firstThresholdBytes(thresholds),
    ),
  );
  const guestBytes = isPaged ? guestBytesFor(capacityBytes, outsideBytes, affordableBytes) : capacityBytes;
  const nameOf = (node: LeakNode, rate: number): string =>
    `leak-${formatBytes(rate)}${node === fixed ? "-with-fix" : ""}`;
  const plan = async (node: LeakNode, rate: number): Promise<Plan> => {
    const workload = await parseWorkload(workloadText(node, guestBytes, rate), nameOf(node, rate));
    const [live] = planWorkload({ ...workload, systemBytes }, [fromFormula(legacy)], capabilities);
    if (!live || !isPlanned(live)) throw new InputError(`no trial can be run on this node: ${live?.skipped}`);
    const paging = { diskIops, systemBytes, statedMemoryBytes: capacityBytes };
    if (isPaged)
      return asPagedLeak({ ...live, node: { ...live.node, thresholds: node.thresholds } }, paging, {
        ...(node === stated && { control: nameOf(fixed, rate) }),
        doubt,
      });
    return doubt && live.trigger.kind === "live" ? { ...live, trigger: { ...live.trigger, doubt } } : live;
  };
  return {
    stated: await Promise.all(rates.map((rate) => plan(stated, rate))),
    fixed: isPaged || wantsFix ? await Promise.all(rates.map((rate) => plan(fixed, rate))) : [],
  };
}

/** The leak has no request and no limit. The bystanders stay within their requests. */
function workloadText({ reservedBytes, thresholds, groupKill }: LeakNode, memory: number, leakRate: number): string {
  const { hardBytes, softBytes, softGraceSeconds, minimumReclaimBytes, maxPodGraceSeconds } = thresholds;
  const ofMemory = (value: number | string): object => ({ "memory.available": value });
  const kubelet = {
    systemReserved: { memory: reservedBytes },
    evictionHard: ofMemory(hardBytes),
    evictionSoft: ofMemory(softBytes),
    evictionSoftGracePeriod: ofMemory(`${softGraceSeconds}s`),
    evictionMinimumReclaim: ofMemory(minimumReclaimBytes),
    evictionMaxPodGracePeriod: maxPodGraceSeconds,
  };
  const pod = (name: string, requests: object): object => ({
    metadata: { name },
    spec: { containers: [{ name: "app", resources: { requests } }] },
  });
  const bystanders = BYSTANDERS.map((name) => `${name}/app`);
  return JSON.stringify({
    pressure: "live",
    node: { memory, kubelet, groupKill },
    pods: [pod("leak", {}), ...BYSTANDERS.map((name) => pod(name, { memory: "64Mi" }))],
    usage: { "leak/app": { memory: "16Mi", leakRate }, ...Object.fromEntries(bystanders.map((id) => [id, "8Mi"])) },
    expect: { survives: bystanders },
  });
}
