import type { Formula } from "../../kubernetes/formulas/formula.ts";
import { GUARANTEED_ADJ } from "../../kubernetes/oom-score-adj.ts";
import type { Pod } from "../../kubernetes/pod.ts";
import { applyChange, type ResourceChange } from "../../plan/fix/resource-change.ts";
import { badnessOf } from "../../plan/runaway/full-node.ts";
import { SMALLEST_PROCESS_BYTES } from "../../workload/assumed-usage.ts";
import { oomTotalBytes } from "../../workload/workload.ts";
import type { AuditNode, AuditPod } from "./audit-node.ts";
import { type Case, type Lead, Scenario } from "./scenario.ts";
import { type ScoredContainer, scorePod } from "./scored-container.ts";

interface ScoredPod {
  audited: AuditPod;
  pod: Pod;
  containers: ScoredContainer[];
}

/** A node under one formula, as it is or after some fixes. */
export class NodeModel {
  readonly node: AuditNode;
  readonly formula: Formula;
  readonly containers: ScoredContainer[];
  readonly #pods: ScoredPod[];
  readonly #scenarios: Partial<Record<Case, Scenario[]>> = {};

  constructor(node: AuditNode, formula: Formula, pods?: ScoredPod[]) {
    this.node = node;
    this.formula = formula;
    this.#pods = pods ?? node.pods.map((audited) => this.#score(audited, audited.pod));
    this.containers = this.#pods.flatMap(({ containers }) => containers);
  }

  get pods(): Pod[] {
    return this.#pods.map(({ pod }) => pod);
  }

  withChange(ownerKey: string, change: ResourceChange): NodeModel {
    const changed = this.#pods.map((one) =>
      one.audited.owner.key === ownerKey ? this.#score(one.audited, applyChange(one.pod, change)) : one,
    );
    return new NodeModel(this.node, this.formula, changed);
  }

  /** One for the whole node's memory, and one for the pods' limit if the Node implies that. A dump cannot tell which runs out. */
  makeScenarios(chosenCase: Case, mayBeSpared?: (container: ScoredContainer) => boolean): Scenario[] {
    const { workload } = this.node;
    const totals = new Set([oomTotalBytes(workload), oomTotalBytes(workload) - workload.reservedBytes]);
    return [...totals].map((total) => new Scenario(this.containers, workload, total, chosenCase, mayBeSpared));
  }

  scenarios(chosenCase: Case): Scenario[] {
    this.#scenarios[chosenCase] ??= this.makeScenarios(chosenCase);
    return this.#scenarios[chosenCase];
  }

  /** Whether it outlives every runaway, whatever the figures that are missing. */
  passes(container: ScoredContainer): boolean {
    return outlivesRunaways(this.scenarios("worst"), container);
  }

  /** The runaways that it dies before, whatever the figures that are missing. Its largest process holds `processBytes`. */
  sureLeadsOf(container: ScoredContainer, processBytes: number = largestProcessBytes(container)): Lead[] {
    if (container.side !== "within") return [];
    const [leads = [], ...others] = leadsIn(this.scenarios("best"), container, processBytes);
    return leads.filter(({ runaway }) => others.every((all) => all.some((one) => one.runaway.key === runaway.key)));
  }

  #score(audited: AuditPod, pod: Pod): ScoredPod {
    return { audited, pod, containers: scorePod(audited, pod, this.formula, this.node.workload) };
  }
}

/** For each scenario. */
export function leadsIn(
  scenarios: readonly Scenario[],
  container: ScoredContainer,
  processBytes: number = largestProcessBytes(container),
): Lead[][] {
  return scenarios.map((scenario) =>
    scenario.leadsOf(container, badnessOf(processBytes, container.oomScoreAdj, scenario.totalBytes)),
  );
}

/** Whether it outlives every runaway in these scenarios. No figure bears on that at -997, since no other value is below 3. */
export function outlivesRunaways(scenarios: readonly Scenario[], container: ScoredContainer): boolean {
  if (container.oomScoreAdj === GUARANTEED_ADJ) return true;
  return container.side !== null && leadsIn(scenarios, container).every(({ length }) => length === 0);
}

/** In the split that is worst for it. */
export function largestProcessBytes({ usageBytes, facts: { processes = 1, isSplitEqually } }: ScoredContainer): number {
  return isSplitEqually ? usageBytes / processes : usageBytes - (processes - 1) * SMALLEST_PROCESS_BYTES;
}
