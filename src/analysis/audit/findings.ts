import type { PodSource } from "../../manifests/pod-source.ts";
import { describeFix } from "../../plan/fix/describe-fix.ts";
import type { Fix } from "../../plan/fix/list-fixes.ts";
import { canTake } from "../../plan/runaway/growth.ts";
import { groupBy } from "../../util/group-by.ts";
import { highest, roundDown, sum } from "../../util/numbers.ts";
import { formatBytes, MiB } from "../../util/quantity.ts";
import { plural } from "../../util/text.ts";
import type { Change, Finding, Location } from "./audit-result.ts";
import type { OwnerFix } from "./fix-owners.ts";
import type { Risk } from "./judge-node.ts";
import { largestProcessBytes } from "./node-model.ts";

/** A finding with what it takes to play it. */
export interface FoundRisk {
  finding: Finding;
  risk: Risk;
  fix: Fix | undefined;
}

/** The one that dies soonest comes first, and of those the one with the highest priority. */
export function groupWorstFirst(risks: readonly Risk[]): [Risk, ...Risk[]][] {
  const sorted = risks.toSorted(
    (a, b) =>
      a.killsBefore - b.killsBefore ||
      b.container.pod.pod.priority - a.container.pod.pod.priority ||
      b.lead.marginBytes - a.lead.marginBytes,
  );
  return [...groupBy(sorted, ({ container }) => container.pod.owner.key).values()];
}

/** `risks` are all of one owner's. */
export function toFindings(risks: readonly Risk[], ownerFix: OwnerFix): FoundRisk[] {
  const [fix] = ownerFix.fixes;
  const described = describeOwnerFix(ownerFix);
  return risks.map((risk) => {
    const {
      model,
      container,
      lead: { runaway, marginBytes },
      otherRunaways,
      killsBefore,
    } = risk;
    const { facts, pod } = container;
    const isSpared = fix?.spared.includes(facts.name);
    const finding: Finding = {
      node: model.node.name,
      formula: model.formula.name,
      container: facts.id,
      owner: pod.owner.id,
      ownerKind: pod.owner.kind,
      ownerContainer: facts.ownerContainer,
      priority: pod.pod.priority,
      requestBytes: container.requestBytes,
      usageBytes: container.usageBytes,
      runaway: runaway.id,
      otherRunaways,
      killsBefore,
      marginBytes: Math.round(marginBytes),
      split: describeSplit(risk),
      fix: isSpared ? described : { patch: null, reason: ownerFix.obstacle },
      runawayLimitBytes: findRunawayLimit(risk),
      location: locate(pod.source, facts.name),
      confirmed: null,
    };
    return { finding, risk, fix: isSpared ? fix : undefined };
  });
}

function describeOwnerFix({ pods, target, fixes: [fix, ...others], obstacle }: OwnerFix): Finding["fix"] {
  const [pod] = pods;
  if (!fix || !pod) return { patch: null, reason: obstacle };
  const toChange = (one: Fix): Change => ({ summary: describeFix(one, pod), reservedBytes: one.reservedBytes });
  const whyNoPatch = target.whyNoPatch(fix);
  if (!whyNoPatch)
    return {
      patch: target.patchFor(fix),
      ...toChange(fix),
      replicas: pods.length,
      alternatives: others.map(toChange),
    };
  const ways = [fix, ...others].map((one) => {
    const reserved = one.reservedBytes > 0 ? `${formatBytes(one.reservedBytes)} more` : "no more memory";
    return `${describeFix(one, pod)}, which reserves ${reserved} for ${plural(pods.length, "pod")}`;
  });
  return { patch: null, reason: `${whyNoPatch}: ${ways.join("; or ")}` };
}

function describeSplit({ container, lead: { runaway }, takenBytes, needsWorstSplit }: Risk): string {
  const { processes } = container.facts;
  const largest = formatBytes(largestProcessBytes(container));
  const own =
    processes === undefined
      ? `one process holds its ${largest}, though none were counted`
      : needsWorstSplit
        ? `one of its ${processes} processes holds ${largest}`
        : `it has ${plural(processes, "process", "equal processes")}`;
  const most = highest(runaway.replicas.map(({ scored }) => scored.facts.processes ?? 0));
  const size = formatBytes(highest(runaway.replicas.map((one) => one.usageBytes / one.processes)));
  const growth =
    most === 0 ? "has any number" : most === 1 ? "grows in one process" : `adds equal processes of ${size}`;
  const proviso = canTake(runaway.replicas, takenBytes)
    ? ""
    : ". It is at its limits by then, so others must take what earlier kills free";
  return `${own}, and the runaway ${growth}${proviso}`;
}

/** The largest at which the node, with the runaway's replicas all at their limits, does not run out in the worst case. */
function findRunawayLimit({ model, lead: { runaway } }: Risk): number | null {
  const { replicas } = runaway;
  const { freeBytes } = model.worst;
  const limitBytes = roundDown((freeBytes + sum(replicas.map(({ usageBytes }) => usageBytes))) / replicas.length, MiB);
  const isPossible = replicas.every(
    ({ scored }) => limitBytes > scored.usageBytes && limitBytes >= scored.requestBytes,
  );
  return isPossible ? limitBytes : null;
}

/** Null for a pod that came from an API server. */
export function locate({ specField }: PodSource, container: string): Location | null {
  const fields = [...specField.at("containers").items(), ...specField.at("initContainers").items()];
  const { place } = fields.find((field) => field.at("name").value === container)?.at("resources") ?? specField;
  const [, file = place, line] = /^(.*?):(\d+)(?::\d+)?$/.exec(place) ?? [];
  return /^(context |standard input)/.test(file) ? null : { file, line: line ? Number(line) : null };
}
