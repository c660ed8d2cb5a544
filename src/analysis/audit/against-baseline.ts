import type { PodSource } from "../../manifests/pod-source.ts";
import { type AuditBaseline, readAuditBaseline, writeAuditBaseline } from "../../record/audit-baseline.ts";
import { isNewBaseline } from "../../record/baseline-file.ts";
import { ownerContainerOf } from "./audit-node.ts";
import type { AuditResult } from "./audit-result.ts";
import { regressionKeyOf } from "./regressions.ts";

type Entry = AuditBaseline["findings"][number];

export interface OpenBaseline {
  path: string;
  entries: AuditBaseline;
  isToBeUpdated: boolean;
}

/** Read before the audit, so that a mistake in it is told at once. */
export async function openBaseline(path: string, isToBeUpdated: boolean): Promise<OpenBaseline> {
  const entries = isNewBaseline(path, isToBeUpdated)
    ? { findings: [], unjudged: [], regressions: [] }
    : await readAuditBaseline(path);
  return { path, entries, isToBeUpdated };
}

/**
 * Marks what the baseline lacks. A finding is resolved only if its container now passes, or is gone from
 * the whole cluster. An update keeps all the others.
 */
export async function holdAgainstBaseline(
  result: AuditResult,
  { path, entries, isToBeUpdated }: OpenBaseline,
  { sources, isWhole }: { sources: readonly PodSource[]; isWhole: boolean },
): Promise<AuditResult> {
  const keyOf = ({ formula, ownerContainer }: Entry): string => `${formula} ${ownerContainer}`;
  const keysOf = (list: readonly Entry[]): Set<string> => new Set(list.map(keyOf));
  const isOfOtherFormula = ({ formula }: Entry): boolean => !result.formulas.includes(formula);
  const [present, inCluster] = [sources, sources.filter(({ phase }) => phase !== undefined)].map(
    (some) => new Set(some.flatMap(ownerContainersOf)),
  );
  const shown = new Set(
    result.nodes.flatMap(({ containers }) => containers.map(({ ownerContainer }) => ownerContainer)),
  );
  const notPassed = keysOf([...result.findings, ...result.unjudged]);
  const isResolved = (entry: Entry): boolean =>
    !isOfOtherFormula(entry) &&
    !notPassed.has(keyOf(entry)) &&
    (shown.has(entry.ownerContainer) || (isWhole && !present?.has(entry.ownerContainer)));
  const updated = {
    findings: [...entries.findings.filter((entry) => !isResolved(entry)), ...result.findings],
    unjudged: [...entries.unjudged.filter(isOfOtherFormula), ...result.unjudged],
    regressions: result.regressions,
  };
  if (isToBeUpdated) await writeAuditBaseline(path, updated);
  const known = isToBeUpdated ? updated : entries;
  const [knownFindings, knownUnjudged] = [keysOf(known.findings), keysOf(known.unjudged)];
  const accepted = new Set(known.regressions.map(regressionKeyOf));
  return {
    ...result,
    regressions: result.regressions.filter((one) => !accepted.has(regressionKeyOf(one))),
    findings: result.findings.map((finding) => ({ ...finding, isNew: !knownFindings.has(keyOf(finding)) })),
    // Nothing can have measured a container that only a manifest has.
    unjudged: result.unjudged.map((one) => ({
      ...one,
      isLost: !knownUnjudged.has(keyOf(one)) && Boolean(inCluster?.has(one.ownerContainer)),
    })),
    baseline: { file: path, resolved: keysOf(entries.findings.filter(isResolved)).size, isUpdated: isToBeUpdated },
  };
}

function ownerContainersOf(source: PodSource): string[] {
  return source.pod.containers.map(({ name }) => ownerContainerOf(source, name));
}
