import { legacy } from "../kubernetes/formulas/legacy.ts";
import { podNameOf } from "../kubernetes/pod.ts";
import { isOutside, type ProcessGroup } from "../model/kill.ts";
import { InputError } from "../util/errors.ts";
import { type Candidates, listCandidates } from "../workload/candidates.ts";
import { atMeasuredLimit } from "../workload/model-node.ts";
import type { Workload } from "../workload/workload.ts";
import type { Capabilities } from "./capabilities.ts";
import { type CellKey, cellKeyOf } from "./cell-key.ts";
import { whyNodeDoesNotFit, whyTooManyPods } from "./fit.ts";
import { softwareOfTestNode, whyKubeletCannotBeTested, whyKubeletCannotKillOneProcess } from "./kubelet-choice.ts";
import type { Cell, Skip, SkippedCell } from "./plan.ts";
import { findFlips } from "./prediction/verdict.ts";
import { labelOf, plannedFormulaOf, type ScoreSource } from "./score-source.ts";
import { triggerOf } from "./triggers/choose-trigger.ts";
import { withClusterKubelet } from "./triggers/live.ts";
export class DoesNotFitError extends InputError {
  /** For a caller that would rather skip the workload. */
  readonly cells: SkippedCell[];

  constructor(message: string, cells: SkippedCell[]) {
    super(message);
    this.cells = cells;
  }
}

/** One cell for each score source, or one in all for an eviction. A workload that does not fit its node is refused. */
export function planWorkload(stated: Workload, chosen: readonly ScoreSource[], capabilities: Capabilities): Cell[] {
  const workload = atMeasuredLimit(withClusterKubelet(stated, capabilities));
  const sources: readonly ScoreSource[] = triggerOf(workload).usesOomScoreAdj ? chosen : [{ kind: "none" }];
  const skip = whyDoesNotFit(workload, capabilities);
  if (skip) {
    const cells = sources.map((source) => ({ ...keyFor(workload, source, capabilities), ...skip }));
    throw new DoesNotFitError(`${workload.nodeMemorySource}: ${workload.name}: ${skip.skipped}`, cells);
  }
  const bySource = new Map(sources.map((source) => [source, listCandidates(workload, plannedFormulaOf(source))]));
  return [...bySource].map(([source, candidates]) =>
    planCell(workload, source, candidates, [...bySource.values()], capabilities),
  );
}

/** The plan for `--formula kubelet`, once a trial has read the kubelet's values. They are by container id. */
export function planWithAdjs(stated: Workload, adjs: ReadonlyMap<string, number>, capabilities: Capabilities): Cell {
  const workload = atMeasuredLimit(withClusterKubelet(stated, capabilities));
  const candidates = listCandidates(workload, legacy, adjs);
  return planCell(workload, { kind: "kubelet" }, candidates, [candidates], capabilities);
}

function keyFor(workload: Workload, source: ScoreSource, { cluster, software }: Capabilities): CellKey {
  const { name, pressure, kubernetesVersion } = workload;
  return cellKeyOf({
    workload: name,
    formula: labelOf(source),
    cluster,
    pressure,
    ...triggerOf(workload).nodeConfigOf(workload),
    ...(kubernetesVersion && { kubernetesVersion }),
    ...software,
  });
}

function whyDoesNotFit(workload: Workload, capabilities: Capabilities): Skip | undefined {
  const tooMany = whyTooManyPods(workload, capabilities);
  if (tooMany) return tooMany;
  const trigger = triggerOf(workload);
  const candidates = listCandidates(workload, legacy);
  const skipped = trigger.whyPointless?.(workload) ?? whyNodeDoesNotFit(workload, candidates);
  return trigger.whyProviderDoesNotFit?.(workload, candidates, capabilities) ?? (skipped ? { skipped } : undefined);
}

function planCell(
  workload: Workload,
  source: ScoreSource,
  candidates: Candidates,
  siblings: readonly Candidates[],
  capabilities: Capabilities,
): Cell {
  const key = keyFor(workload, source, capabilities);
  const trigger = triggerOf(workload);
  const planned = trigger.plan(workload, candidates, siblings, capabilities);
  if ("skipped" in planned && workload.measuredNode && workload.outside.length > 0) {
    // Not every node can run a table's daemons. They can be left out if the kernel would kill none of them.
    const victims = trigger.predictDeaths(workload, candidates).flatMap(({ predictedVictims }) => predictedVictims);
    const inPods = (all: ProcessGroup[]): ProcessGroup[] => all.filter(({ id }) => !isOutside(id));
    const without = { ...candidates, groups: inPods(candidates.groups), statedGroups: inPods(candidates.statedGroups) };
    if (!victims.some(isOutside))
      return planCell({ ...workload, outside: [] }, source, without, siblings, capabilities);
  }
  const skip = source.kind === "kubelet" && whyKubeletCannotBeTested(workload, capabilities);
  if (skip) return { ...key, ...skip };
  if ("skipped" in planned) return { ...key, ...planned };
  const node = { ...planned.node, ...softwareOfTestNode(workload, planned.node, capabilities) };
  const wrongKill = whyKubeletCannotKillOneProcess(node);
  if (wrongKill) return { ...key, ...wrongKill };
  const pinned = trigger.usesOomScoreAdj
    ? candidates.containers.filter(({ id }) => workload.pinnedFormulas.has(podNameOf(id)))
    : [];
  return {
    ...key,
    ...planned,
    node,
    ...(!capabilities.hasKubelet && { withoutKubelet: true }),
    assumptions: {
      reservedBytes: workload.reservedBytes,
      pinnedAdjs: Object.fromEntries(pinned.map(({ id, oomScoreAdj }) => [id, oomScoreAdj])),
    },
    flips: findFlips(workload, candidates),
    kernel: capabilities.kernel,
    containers: candidates.containers,
    rule: trigger.describeRule(workload),
  };
}
