// What the terminal, the Markdown and the page say, in order.

import type { AuditResult, Move, Regression, Unjudged } from "../../analysis/audit/audit-result.ts";
import { groupBy } from "../../util/group-by.ts";
import { sum } from "../../util/numbers.ts";
import { VERDICT_MARKS } from "../summary/cell-facts.ts";
import { groupDigits } from "../text.ts";
import {
  type Counts,
  describeCounts,
  firstVictimsSection,
  leastRoomSection,
  nodesSection,
  verdictOf,
} from "./nodes.ts";
import { count, type Format, firstOf, type Item, listNames, putFirst, type Section, sentences } from "./outline.ts";
import { describeObservation, describeProblem, type Problem, RESTART_NOTE, triedFindings } from "./problems.ts";
import { describeNodesAtRisk, reservationsSection } from "./reservations.ts";

export const TITLE = "Which protected containers die before a runaway";

export const AT_RISK_MEANING =
  "A protected container is at risk if the kernel would kill it before the cause of the OOM. A runaway is one container that grows until its node is full. In a shared burst, several containers grow toward their limits together.";

const CAUSES: Record<Unjudged["cause"], string> = {
  usage: "Memory usage is unknown",
  processes: "The number of processes is unknown",
  resize: "The oom_score_adj of a container is uncertain",
  volume: "A memory-backed volume can fill the node",
  "process-sizes": "The size of each process is unknown",
  resident: "The share of page cache or shared memory is unknown",
  "working-set": "The working set is unknown",
  total: "Either the node or the pods' cgroup may run out first",
  priority: "The pod's priority is unknown",
  tie: "Two containers have nearly the same badness",
  input: "The node's input cannot be used",
};

/** How many problems to show, and how many of each one's containers to explain or only to name with a fix. */
export interface Detail {
  problems: number;
  explained: (problemIndex: number) => number;
  brief: number;
}

/** What fails an audit. */
export function failureSections(result: AuditResult, problems: Problem[], detail: Detail, format: Format): Section[] {
  const { most } = format;
  const tried = triedFindings(result.findings);
  // A disagreement is never left out.
  const mostTried = Math.max(most(3, 100), tried.filter(({ confirmed }) => confirmed === false).length);
  const observed = firstOf(tried, mostTried, "observation", (one) => describeObservation(one, format));
  if (result.run) observed.push({ text: `Evidence: ${format.quote(result.run.directory)}`, isVerbatim: true });
  const regressions = firstOf(result.regressions, most(5, 500), "regression", (one) => describeRegression(one, format));
  const items = firstOf([...problems.entries()], detail.problems, "problem", ([index, problem]) =>
    describeProblem(problem, detail.explained(index), detail.brief, format),
  );
  return withContent([
    { id: "regressions", title: "Regressions in the rendered manifests", items: regressions },
    { id: "observed", title: "Observed on a real kernel", items: observed },
    { id: "findings", title: `Predicted: ${count(problems.length, "problem")}`, items },
  ]);
}

export function otherSections(result: AuditResult, format: Format): Section[] {
  return withContent([
    { id: "unjudged", title: "Not judged", items: unjudgedItems(result, format) },
    reservationsSection(result, format),
    firstVictimsSection(result, format),
    leastRoomSection(result, format),
    nodesSection(result, format),
    { id: "formulas", title: "Other formulas", items: comparisonItems(result, format) },
    { id: "patches", title: "Patches", items: patchItems(result, format) },
    { id: "basis", title: "What this prediction rests on", items: basisItems(result, format) },
  ]);
}

function withContent(sections: readonly Section[]): Section[] {
  return sections.filter(({ table, items }) => (table?.rows ?? items).length > 0);
}

export function headline(result: AuditResult, { quote }: Format): [outcome: Item, ...others: Item[]] {
  const { nodes, formulas, regressions, baseline } = result;
  const counts = countsUnder(result, formulas[0]);
  const mistaken = nodes.filter(({ mistakes }) => mistakes.length > 0).length;
  const tone = verdictOf(counts, regressions.length > 0, mistaken > 0);
  const text = sentences(
    VERDICT_MARKS[tone],
    regressions.length > 0 && `The rendered manifests cause ${count(regressions.length, "regression")}.`,
    mistaken > 0 && `${count(mistaken, "node")} could not be judged.`,
    sum(Object.values(counts)) === 0
      ? "No protected container was judged."
      : `Protected containers: ${describeCounts(counts)}.`,
  );
  if (!baseline) return [{ text, tone }, ...describeNodesAtRisk(result)];
  const findings = result.findings.filter(({ formula }) => formula === formulas[0]);
  const added = findings.filter(({ isNew }) => isNew).length;
  const lost = decidingUnjudged(result).filter(({ isLost }) => isLost).length;
  const tally = sentences(
    `Baseline ${quote(baseline.file)}: ${count(added, "new finding")}, ${groupDigits(findings.length - added)} known, ${groupDigits(baseline.resolved)} resolved.`,
    lost > 0 && `${count(lost, "container")} can no longer be judged.`,
    baseline.isUpdated && "The baseline is now updated.",
  );
  return [{ text, tone }, { text: tally, tone: "strong" }, ...describeNodesAtRisk(result)];
}

function countsUnder(result: AuditResult, formula: string | undefined): Counts {
  const total = (status: string): number =>
    result.protected.filter((one) => one.formula === formula && one.status === status).length;
  return { atRisk: total("at-risk"), unjudged: total("not-judged"), passed: total("passed") };
}

export function describeRegression({ ownerContainer, reason, location }: Regression, { quote }: Format): Item {
  const place = location?.line ? ` (${quote(`${location.file}:${location.line}`)})` : "";
  return { text: `✗ ${quote(ownerContainer)}${place}: ${quote(reason)}.`, tone: "violated" };
}

/** Those of the first formula. Those that had a verdict in the baseline come first. */
export function decidingUnjudged({ unjudged, formulas }: AuditResult): Unjudged[] {
  return putFirst(
    unjudged.filter(({ formula }) => formula === formulas[0]),
    ({ isLost }) => isLost,
  );
}

function unjudgedItems(result: AuditResult, format: Format): Item[] {
  const items = [...groupBy(decidingUnjudged(result), ({ cause }) => cause)].map(([cause, group]): Item => {
    const lost = group.filter(({ isLost }) => isLost).length;
    const nodes = new Set(group.map(({ node }) => node));
    const reasons = [...groupBy(group, ({ reason }) => reason).values()];
    const lostNote = lost > 0 ? `, ${groupDigits(lost)} with a verdict in the baseline` : "";
    return {
      text: `? ${CAUSES[cause]}: ${count(group.length, "container")} on ${count(nodes.size, "node")}${lostNote}`,
      tone: "inconclusive",
      children: firstOf(reasons, format.most(1, 10), "reason", (some) => ({ text: describeUnjudged(some, format) })),
    };
  });
  const children = firstOf(listMistakes(result, format), format.most(2, 10), "mistake", (text) => ({ text }));
  if (children.length > 0)
    items.unshift({ text: "? Nodes with mistakes in the input", tone: "inconclusive", children });
  return items;
}

/** With the reason of the first. */
export function describeUnjudged(group: readonly [Unjudged, ...Unjudged[]], format: Format): string {
  const [containers, nodes] = [group.map(({ container }) => container), group.map(({ node }) => node)];
  return `${listNames(containers, format)}, on ${listNames(nodes, format)}: ${format.quote(group[0].reason)}`;
}

/** Each distinct mistake, after the nodes that have it. */
export function listMistakes({ nodes }: AuditResult, format: Format): string[] {
  const mistakes = nodes.flatMap(({ name, mistakes }) => mistakes.map((mistake) => ({ name, mistake })));
  return [...groupBy(mistakes, ({ mistake }) => mistake)].map(([mistake, group]) => {
    const names = group.map(({ name }) => name);
    return `${listNames(names, format)}: ${format.quote(mistake)}`;
  });
}

function comparisonItems(result: AuditResult, format: Format): Item[] {
  const { quote, most } = format;
  const describeMove = ({ container, isProtected, node, from, to }: Move): string =>
    `${quote(container)}${isProtected ? " (protected)" : ""}, place ${from} → ${to} on ${quote(node)}`;
  return result.comparisons.map(({ formula, against, added, removed, earlier, later }) => {
    const lists = {
      "Puts at risk": added.map(quote),
      "Makes safe": removed.map(quote),
      "Dies earlier": earlier.map(describeMove),
      "Dies later": later.map(describeMove),
    };
    // With the later formula's own counts, since "adds 0" says nothing of what it could not judge.
    return {
      text: `${quote(formula)} against ${quote(against)}: adds ${count(added.length, "finding")} and removes ${groupDigits(removed.length)} (${describeCounts(countsUnder(result, formula))})`,
      tone: "strong",
      children: Object.entries(lists).flatMap(([label, all]) => {
        const shown = all.slice(0, most(1, 10));
        const rest = shown.length < all.length ? ` (and ${groupDigits(all.length - shown.length)} more)` : "";
        return shown.map((text, index) => ({ text: `${label}: ${text}${index === shown.length - 1 ? rest : ""}` }));
      }),
    };
  });
}

function patchItems({ patches }: AuditResult, { quote, most }: Format): Item[] {
  if (!patches) return [];
  if (patches.length === 0) return [{ text: "No finding has a patch, so oomlab wrote none." }];
  const children = firstOf(patches, most(2, 500), "command", (one) => ({ text: quote(one.command), isVerbatim: true }));
  return [{ text: `oomlab wrote a patch for ${count(patches.length, "owner")}. To apply:`, children }];
}

function basisItems(result: AuditResult, format: Format): Item[] {
  const { source, usageSources, nodes, formulas, protects, assumptions } = result;
  const { quote } = format;
  const size = `${count(nodes.length, "node")}, ${count(sum(nodes.map(({ pods }) => pods)), "pod")}`;
  const usage = usageSources.length > 0 ? listNames(usageSources, format, 4) : "no metrics";
  return [
    `Pods: ${quote(source)} (${size}). Usage: ${usage}. Formula: ${quote(formulas[0] ?? "")}.`,
    `Protected: ${quote(protects)}.`,
    ...[...new Set(assumptions)].map(quote),
    ...listNotes(result, format),
  ].map((text) => ({ text }));
}

/** What every report says once, besides the assumptions. */
export function listNotes({ nodes, findings }: AuditResult, format: Format): string[] {
  const ids = nodes.flatMap(({ predictions }) => predictions[0]?.exemptRunaways ?? []);
  return [
    ids.length > 0 &&
      `Not checked: ${count(ids.length, "container")} with an oom_score_adj of -997 can fill a node (${listNames(ids, format)}). If such a container leaks, the kernel kills every Burstable pod before it.`,
    findings.length > 0 && RESTART_NOTE,
  ].filter((note) => note !== false);
}
