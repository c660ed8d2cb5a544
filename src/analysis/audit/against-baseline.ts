import { type AuditBaseline, writeAuditBaseline } from "../../record/audit-baseline.ts";
import type { AuditResult } from "./audit-result.ts";

type Entry = AuditBaseline["findings"][number];

/**
 * Marks what the baseline lacks. `isInCluster` is false for a container that only a manifest has, which nothing can
 * have measured. An update keeps other formulas' entries, and the findings that could not be judged this time.
 */
export async function holdAgainstBaseline(
  result: AuditResult,
  { path, entries, isToBeUpdated }: { path: string; entries: AuditBaseline; isToBeUpdated: boolean },
  isInCluster: (ownerContainer: string) => boolean,
): Promise<AuditResult> {
  const keyOf = ({ formula, ownerContainer }: Entry): string => `${formula} ${ownerContainer}`;
  const keysOf = (list: readonly Entry[]): Set<string> => new Set(list.map(keyOf));
  const isOfOtherFormula = ({ formula }: Entry): boolean => !result.formulas.includes(formula);
  const [found, unjudged] = [keysOf(result.findings), keysOf(result.unjudged)];
  const kept = entries.findings.filter((entry) => isOfOtherFormula(entry) || unjudged.has(keyOf(entry)));
  const updated = {
    findings: [...kept, ...result.findings],
    unjudged: [...entries.unjudged.filter(isOfOtherFormula), ...result.unjudged],
  };
  if (isToBeUpdated) await writeAuditBaseline(path, updated);
  const known = isToBeUpdated ? updated : entries;
  const [knownFindings, knownUnjudged] = [keysOf(known.findings), keysOf(known.unjudged)];
  const resolved = entries.findings.filter(
    (entry) => !isOfOtherFormula(entry) && !found.has(keyOf(entry)) && !unjudged.has(keyOf(entry)),
  );
  return {
    ...result,
    findings: result.findings.map((finding) => ({ ...finding, isNew: !knownFindings.has(keyOf(finding)) })),
    unjudged: result.unjudged.map((one) => ({
      ...one,
      isLost: !knownUnjudged.has(keyOf(one)) && isInCluster(one.ownerContainer),
    })),
    baseline: { file: path, resolved: keysOf(resolved).size, isUpdated: isToBeUpdated },
  };
}
