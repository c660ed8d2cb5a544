import type { Pod } from "../../kubernetes/pod.ts";
import { type Fix, listFixes } from "../../plan/fix/list-fixes.ts";
import { applyChange } from "../../plan/fix/resource-change.ts";
import { groupBy } from "../../util/group-by.ts";
import { highest, lowest } from "../../util/numbers.ts";
import type { AuditPod } from "./audit-node.ts";
import { findRemainingRisk, whyNotAdmitted } from "./check-fix.ts";
import type { Risk } from "./judge-node.ts";
import { type NodeModel, outlivesRunaways } from "./node-model.ts";
import { type PatchTarget, patchTargetOf, type Templates } from "./patch.ts";
import type { Scenario } from "./scenario.ts";
import { scorePod } from "./scored-container.ts";

export interface OwnerFix {
  pods: Pod[];
  target: PatchTarget;
  /** The first is the one to apply. */
  fixes: Fix[];
  /** Why some container is spared by none. */
  obstacle: string;
}

/**
 * Finds a fix for one owner after another. Each is checked on every node that runs the owner, both alone and on top
 * of the earlier ones, so that one patch works and so do all together.
 */
export class OwnerFixer {
  readonly #podsByOwner: Map<string, { model: NodeModel; pod: AuditPod }[]>;
  readonly #ownersAtRisk: ReadonlySet<string>;
  readonly #templates: Templates;
  /** Each node with the fixes so far. */
  readonly #fixed = new Map<NodeModel, NodeModel>();
  readonly #cautious = new WeakMap<NodeModel, Scenario[]>();

  constructor(models: readonly NodeModel[], ownersAtRisk: ReadonlySet<string>, templates: Templates) {
    const all = models.flatMap((model) => model.node.pods.map((pod) => ({ model, pod })));
    this.#podsByOwner = groupBy(all, ({ pod }) => pod.owner.key);
    this.#ownersAtRisk = ownersAtRisk;
    this.#templates = templates;
  }

  /** `risks` are all of one owner's. */
  fix(risks: readonly [Risk, ...Risk[]]): OwnerFix {
    const { key } = risks[0].container.pod.owner;
    const placed = this.#podsByOwner.get(key) ?? [];
    const models = [...new Set(placed.map(({ model }) => model))];
    const pods = [...new Set([risks[0].container.pod, ...placed.map(({ pod }) => pod)])];
    const target = patchTargetOf(risks[0].container.pod, this.#templates);
    const byName = groupBy(risks, ({ container }) => container.facts.name);
    const candidates = listFixes({
      pods: pods.map(({ pod }) => pod),
      containers: [...byName.keys()],
      mostBytes: lowest(models.map(({ node }) => node.workload.nodeMemoryBytes)),
      usageBytesOf: (name) =>
        highest([0, ...pods.map(({ facts }) => (facts.has(name) ? (facts.get(name)?.usageBytes ?? Infinity) : 0))]),
      isSparedBy: (change, name) =>
        (byName.get(name) ?? []).every(({ model, container: { pod } }) => {
          const scored = scorePod(pod, applyChange(pod.pod, change), model.formula, model.node.workload);
          const own = scored.find(({ facts }) => facts.name === name);
          return own && this.#statesOf(model).every((state) => outlivesRunaways(this.#cautiousOf(state), own));
        }),
    });

    const fixes: Fix[] = [];
    let obstacle: string | undefined;
    let chosen: Map<NodeModel, NodeModel> | undefined;
    for (const fix of candidates) {
      // A Guaranteed pod also costs CPU, so only then is another way worth a check.
      if (
        fixes[0] &&
        (fixes[0].kind !== "guaranteed" || fixes.length > 1 || fix.spared.length < fixes[0].spared.length)
      )
        break;
      const outcome = this.#check(fix, key, models, risks);
      if (typeof outcome === "string") obstacle ??= outcome;
      else {
        fixes.push(fix);
        chosen ??= outcome;
      }
    }
    if (
      fixes[0] &&
      !target.whyNoPatch(
        fixes[0],
        pods.map(({ pod }) => pod),
      )
    )
      for (const [model, fixed] of chosen ?? []) this.#fixed.set(model, fixed);
    return {
      pods: pods.map(({ pod }) => pod),
      target,
      fixes,
      obstacle:
        obstacle ??
        "no request ranks it behind the runaway, and a Guaranteed pod needs amounts of CPU and memory for every container",
    };
  }

  #statesOf(model: NodeModel): NodeModel[] {
    const fixed = this.#fixed.get(model);
    return fixed ? [model, fixed] : [model];
  }

  /** No fix may count on memory that another container at risk frees, since that may be fixed too. */
  #cautiousOf(state: NodeModel): Scenario[] {
    const scenarios =
      this.#cautious.get(state) ?? state.makeScenarios("worst", ({ pod }) => this.#ownersAtRisk.has(pod.owner.key));
    this.#cautious.set(state, scenarios);
    return scenarios;
  }

  /** Each node with this fix on top of the earlier ones, or why it will not do. */
  #check(
    fix: Fix,
    ownerKey: string,
    models: readonly NodeModel[],
    risks: readonly Risk[],
  ): Map<NodeModel, NodeModel> | string {
    const spared = new Set(risks.flatMap(({ container: { facts } }) => (fix.spared.includes(facts.name) ? facts : [])));
    const fixed = new Map<NodeModel, NodeModel>();
    for (const model of models) {
      for (const before of this.#statesOf(model)) {
        const after = before.withChange(ownerKey, fix.change);
        const fault = whyNotAdmitted(before, after) ?? findRemainingRisk(model, after, spared);
        const proviso = before === model ? "" : ", once the fixes before it are applied";
        if (fault)
          return `${fix.kind === "guaranteed" ? "as a Guaranteed pod" : "with a request that is large enough"}, ${fault}${proviso}`;
        fixed.set(model, after);
      }
    }
    return fixed;
  }
}
