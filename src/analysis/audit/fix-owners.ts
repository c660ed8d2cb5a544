import type { Pod } from "../../kubernetes/pod.ts";
import { type Fix, listFixes } from "../../plan/fix/list-fixes.ts";
import { applyChange } from "../../plan/fix/resource-change.ts";
import { groupBy } from "../../util/group-by.ts";
import { highest, lowest } from "../../util/numbers.ts";
import type { AuditPod } from "./audit-node.ts";
import { FixedNodes, type OwnerPods } from "./fixed-nodes.ts";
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

const NO_CANDIDATE =
  "no request ranks it behind the runaway, and a Guaranteed pod needs amounts of CPU and memory for every container";

/** Finds a fix for one owner after another, so that each patch works alone and all work together. */
export class OwnerFixer {
  readonly #podsByOwner: Map<string, { model: NodeModel; pod: AuditPod }[]>;
  readonly #ownersAtRisk: ReadonlySet<string>;
  readonly #templates: Templates;
  readonly #nodes = new FixedNodes();
  readonly #searched = new WeakMap<NodeModel, Scenario>();

  constructor(models: readonly NodeModel[], risks: readonly Risk[], templates: Templates) {
    const all = models.flatMap((model) => model.node.pods.map((pod) => ({ model, pod })));
    this.#podsByOwner = groupBy(all, ({ pod }) => pod.owner.key);
    this.#ownersAtRisk = new Set(risks.map(({ container }) => container.pod.owner.key));
    this.#templates = templates;
  }

  /** `risks` are all of one owner's. */
  fix(risks: readonly [Risk, ...Risk[]]): OwnerFix {
    const worst = risks[0].container.pod;
    const ownerKey = worst.owner.key;
    const placed = this.#podsByOwner.get(ownerKey) ?? [];
    const byNode: OwnerPods = new Map(
      [...groupBy(placed, ({ model }) => model)].map(([model, [first, ...others]]) => [
        model,
        [first.pod, ...others.map(({ pod }) => pod)],
      ]),
    );
    const audited = [...new Set([worst, ...placed.map(({ pod }) => pod)])];
    const pods = audited.map(({ pod }) => pod);
    const target = patchTargetOf(worst, pods, this.#templates);

    const fixes: Fix[] = [];
    const obstacles: string[] = [];
    let accept = (): void => {};
    for (const fix of this.#listCandidates(risks, audited, [...byNode.keys()])) {
      if (fix.spared.length < (fixes[0]?.spared.length ?? 0)) break;
      const spared = new Set(
        risks.map(({ container }) => container.facts).filter(({ name }) => fix.spared.includes(name)),
      );
      const outcome = this.#nodes.check(byNode, fix.change, spared);
      if (typeof outcome === "string") {
        obstacles.push(
          `${fix.kind === "guaranteed" ? "as a Guaranteed pod" : "with a request that is large enough"}, ${outcome}`,
        );
        continue;
      }
      if (fixes.push(fix) === 1 && !target.whyNoPatch(fix)) accept = outcome;
      // A Guaranteed pod needs CPU limits, so only that gets an alternative.
      if (fix.kind !== "guaranteed") break;
    }
    accept();
    return { pods, target, fixes, obstacle: obstacles[0] ?? NO_CANDIDATE };
  }

  #listCandidates(risks: readonly Risk[], pods: readonly AuditPod[], models: readonly NodeModel[]): Fix[] {
    const byName = groupBy(risks, ({ container }) => container.facts.name);
    return listFixes({
      pods: pods.map(({ pod }) => pod),
      containers: [...byName.keys()],
      mostBytes: lowest(models.map(({ node }) => node.workload.nodeMemoryBytes)),
      usageBytesOf: (name) =>
        highest(pods.map(({ facts }) => (facts.has(name) ? (facts.get(name)?.usageBytes ?? Infinity) : 0))),
      testsOf: (name) =>
        (byName.get(name) ?? []).map(({ model, container: { pod } }) => (change) => {
          const scored = scorePod(pod, applyChange(pod.pod, change), model.formula, model.node.workload);
          const own = scored.find(({ facts }) => facts.name === name);
          return (
            own !== undefined &&
            this.#nodes.statesOf(model).every((state) => outlivesRunaways(this.#scenarioOf(state), own))
          );
        }),
    });
  }

  /** No fix may count on memory that another container at risk frees, since that may be fixed too. */
  #scenarioOf(state: NodeModel): Scenario {
    const scenario =
      this.#searched.get(state) ?? state.worst.withoutMemoryOf(({ pod }) => this.#ownersAtRisk.has(pod.owner.key));
    this.#searched.set(state, scenario);
    return scenario;
  }
}
