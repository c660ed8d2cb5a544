// Finds one fix for each owner that is at risk, and checks it on every node that runs the owner.

import { isDeepStrictEqual } from "node:util";
import type { Pod } from "../../kubernetes/pod.ts";
import { measuredBytesOf, NodeFixes } from "../../model/check-fix.ts";
import { applyChange, describeFix, type Fix, listFixes, type ResourceChange } from "../../model/fix.ts";
import type { ScoredPod } from "../../model/score.ts";
import { groupBy } from "../../util/group-by.ts";
import { highest, lowest } from "../../util/numbers.ts";
import { type AuditContainer, protectionIn, type Selector } from "./audit-node.ts";
import type { Change, Finding } from "./audit-result.ts";
import { highestProcessOf } from "./describe-judgement.ts";
import type { NodeJudgement, Risk } from "./judge-node.ts";
import { patchTargetOf, type Templates } from "./patch.ts";

export interface FixedRisk extends Risk {
  finding: Finding;
  /** Present even if no patch can make the change. */
  fix: Fix | undefined;
}

export interface ClusterFacts {
  selectors: readonly Selector[];
  templates: Templates;
  /** NAMESPACE/KIND/NAME of each owner that a VerticalPodAutoscaler manages. */
  autoscaled: ReadonlySet<string>;
}

interface PlacedPod {
  node: NodeJudgement;
  pod: ScoredPod<AuditContainer>;
}

const NO_CANDIDATE =
  "no memory request makes this container outlive the cause of the OOM, and the pod cannot be made Guaranteed until every container states its CPU and memory";

const OWN_ADJ =
  "a process in the container set its own oom_score_adj, and no request changes that value. Change the program's setting";
const RESTART =
  "the container runs with an oom_score_adj that its request does not give, and a restart gives it the right value";

export class OwnerFixer {
  readonly #podsByOwner: Map<string | undefined, PlacedPod[]>;
  readonly #ownersAtRisk: ReadonlySet<string>;
  readonly #facts: ClusterFacts;
  readonly #fixes = new Map<NodeJudgement, NodeFixes<AuditContainer>>();

  constructor(nodes: readonly NodeJudgement[], facts: ClusterFacts) {
    const all = nodes.flatMap((node) => node.judged?.pods.map((pod) => ({ node, pod })) ?? []);
    this.#podsByOwner = groupBy(all, ({ pod }) => pod.containers[0]?.container.owner.key);
    this.#ownersAtRisk = new Set(nodes.flatMap(({ risks }) => risks.map(({ scored }) => scored.container.owner.key)));
    this.#facts = facts;
  }

  /** `risks` are all of one owner's. */
  fix(risks: readonly [Risk, ...Risk[]]): FixedRisk[] {
    const [
      {
        pod: { pod },
        scored: { container },
      },
    ] = risks;
    const placed = this.#podsByOwner.get(container.owner.key) ?? [];
    const nodeOf = new Map(placed.map((one) => [one.pod, this.#fixesOn(one.node)]));
    const pods = [...new Set([pod, ...placed.map((one) => one.pod.pod)])];
    const target = patchTargetOf(container, pods, this.#facts.templates);
    const rescore = (
      change: ResourceChange,
    ): { risk: Risk; fixes: NodeFixes<AuditContainer>; changed: Risk["scored"] }[] =>
      [...groupBy(risks, (risk) => risk.pod)].flatMap(([own, some]) => {
        const fixes = nodeOf.get(own);
        const byName = new Map(fixes?.rescore(own, change).containers.map((one) => [one.container, one]));
        return some.flatMap((risk) =>
          fixes ? { risk, fixes, changed: byName.get(risk.scored.container) ?? risk.scored } : [],
        );
      });
    const byName = groupBy(risks, ({ scored }) => scored.container.name);
    const replicas = groupBy(
      placed.flatMap((one) => one.pod.containers),
      (one) => one.container.name,
    );
    const candidates = listFixes({
      pods,
      containers: [...byName.keys()],
      mostBytes: lowest(placed.map(({ node }) => node.judged?.node.capacityBytes ?? 0)),
      raisesTightLimits: true,
      // Page cache fills a limit that a container has, but a new limit must hold the whole working set.
      usageBytesOf: (name) =>
        highest(
          replicas
            .get(name)
            ?.map(
              ({ container: one, spec }) =>
                (spec.resources.limits.memory ? one.described.usageBytes : measuredBytesOf(one)) ?? Infinity,
            ) ?? [Infinity],
        ),
      testsOf: (name) => (byName.get(name) ?? []).flatMap((risk) => nodeOf.get(risk.pod)?.testOf(risk.scored) ?? []),
      listSpared: (change) => {
        const unspared = new Set(
          rescore(change).flatMap(({ fixes, changed }) => (fixes.isSpared(changed) ? [] : changed.container.name)),
        );
        return [...byName.keys()].filter((name) => !unspared.has(name));
      },
    });

    const working: { fix: Fix; accepts: (() => void)[] }[] = [];
    let obstacle: string | undefined;
    const byNode = groupBy(placed, (one) => this.#fixesOn(one.node));
    for (const fix of candidates) {
      // Of the other fixes, only a Guaranteed pod differs enough to be listed as an alternative.
      if (working.some((one) => (one.fix.kind === "guaranteed") === (fix.kind === "guaranteed"))) continue;
      const outcomes = [...byNode].map(([fixes, own]) =>
        fixes.check(
          own.map((one) => one.pod),
          fix.change,
        ),
      );
      const fault = outcomes.find((outcome) => typeof outcome === "string");
      if (fault)
        obstacle ??= `${fix.kind === "guaranteed" ? "as a Guaranteed pod" : "with a request that is large enough"}, ${fault}`;
      else working.push({ fix, accepts: outcomes.filter((outcome) => typeof outcome !== "string") });
    }
    const chosen = working.find(({ fix }) => !fix.addsCpuLimit) ?? working[0];
    const hasOwnAdj = risks.every(({ judged, scored }) => highestProcessOf(judged, scored).isOwn);
    const noFix = { patch: null, reason: obstacle ?? (hasOwnAdj ? OWN_ADJ : NO_CANDIDATE) };
    if (!chosen) return risks.map((risk) => ({ ...risk, finding: { ...risk.finding, fix: noFix }, fix: undefined }));

    const { fix } = chosen;
    const resourcesOf = ({ containers }: Pod): unknown[] => containers.map(({ resources }) => resources);
    const changesNothing = ({ change }: Fix): boolean =>
      risks.some(({ scored }) => scored.container.staleAdj) &&
      pods.every((one) => isDeepStrictEqual(resourcesOf(one), resourcesOf(applyChange(one, change))));
    const toChange = (one: Fix): Change => ({
      summary: changesNothing(one)
        ? "restart the pod"
        : describeFix(one, pod) + (one.addsCpuLimit ? describeCpuUse(placed) : ""),
      reservedBytes: one.reservedBytes,
    });
    const [change, alternatives] = [
      toChange(fix),
      working.filter((one) => one !== chosen).map((one) => toChange(one.fix)),
    ];
    const whyNoPatch = fix.addsCpuLimit
      ? "only a Guaranteed pod would save this container, which needs a new CPU limit, and oomlab never adds one in a patch"
      : changesNothing(fix)
        ? RESTART
        : target.whyNoPatch(fix);
    if (!whyNoPatch) for (const accept of chosen.accepts) accept();
    const { kind, namespace, name } = container.owner;
    const isAutoscaled = this.#facts.autoscaled.has(`${namespace}/${kind}/${name}`);
    const patch = whyNoPatch ? undefined : target.patchFor(fix);
    const rescored = groupBy(rescore(fix.change), ({ changed }) => changed.container.name);
    const described = new Map(
      fix.spared.map((own): [string, Finding["fix"]] => {
        const holdsUpToBytes = lowest(
          (rescored.get(own) ?? []).map(({ fixes, changed }) => fixes.holdsUpToBytes(changed)),
        );
        const details = { ...change, replicas: pods.length, holdsUpToBytes, isAutoscaled, alternatives };
        return [
          own,
          patch ? { patch, ...details } : { patch: null, reason: `${whyNoPatch}: ${change.summary}`, byHand: details },
        ];
      }),
    );
    return risks.map((risk) => {
      const own = described.get(risk.scored.container.name);
      return Object.assign(risk, { finding: Object.assign(risk.finding, { fix: own ?? noFix }), fix: own && fix });
    });
  }

  #fixesOn(judgement: NodeJudgement): NodeFixes<AuditContainer> {
    const { node, judged, statuses } = judgement;
    if (!judged) throw new Error(`${node.name} was not judged, so no fix can be checked there`);
    const fixes =
      this.#fixes.get(judgement) ??
      new NodeFixes(judged, {
        nodeName: node.name,
        nameOf: ({ described }) => described.ownerContainer,
        allocatable: node.node?.allocatable ?? {},
        statuses,
        mayBeFixed: ({ owner }) => this.#ownersAtRisk.has(owner.key),
        protectionIn: (pod, { source }) => protectionIn(pod, source, this.#facts.selectors),
      });
    this.#fixes.set(judgement, fixes);
    judged.forgetViews();
    return fixes;
  }
}

/** Lets the reader see how hard a new CPU limit would throttle. */
function describeCpuUse(placed: readonly PlacedPod[]): string {
  const byName = groupBy(
    placed.flatMap(({ pod }) => pod.containers),
    ({ container }) => container.name,
  );
  const uses = [...byName].flatMap(([name, own]) => {
    const millicores = highest(own.flatMap(({ container }) => container.cpuMillicores ?? []));
    return millicores >= 0 ? `${millicores}m for ${name}` : [];
  });
  return uses.length > 0 ? `. The measured CPU use is ${uses.join(", ")}` : "";
}
