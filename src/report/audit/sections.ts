// What the terminal, the Markdown and the page say, in order.

import type { AuditResult, Move, Regression, Unjudged } from "../../analysis/audit/audit-result.ts";
import { groupBy } from "../../util/group-by.ts";
import { sum } from "../../util/numbers.ts";
import { type Block, type Item, quote, type Section, sentences, type Text, words } from "../document/document.ts";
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
import { count, firstOf, listNames, type Most, putFirst } from "./outline.ts";
import {
  type Detail,
  describeObservation,
  describeProblem,
  type Problem,
  RESTART_NOTE,
  triedFindings,
} from "./problems.ts";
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
  total: "It is unknown whether the node or the pods' cgroup runs out first",
  priority: "The pod's priority is unknown",
  tie: "The kernel could pick either of two containers",
  input: "The node's input cannot be used",
};

/** The sections that fail an audit. */
export function failureSections(result: AuditResult, problems: Problem[], detail: Detail, most: Most): Section[] {
  const tried = triedFindings(result.findings);
  // A disagreement is never left out.
  const mostTried = Math.max(most(3, 100), tried.filter(({ confirmed }) => confirmed === false).length);
  const observed = firstOf(tried, mostTried, "observation", describeObservation);
  if (result.run)
    observed.push({
      text: words`Run folder: ${{ text: quote(result.run.directory), href: "report.html" }}`,
      isVerbatim: true,
    });
  const regressions = firstOf(result.regressions, most(5, 500), "regression", describeRegression);
  const items = firstOf([...problems.entries()], detail.problems, "problem", ([index, problem]) =>
    describeProblem(problem, index, detail, most),
  );
  return [
    listSection("regressions", "Regressions in the rendered manifests", regressions),
    listSection("observed", "Observed on a real kernel", observed),
    listSection("findings", `Predicted: ${count(problems.length, "problem")}`, items),
  ].filter((section) => section !== false);
}

export function otherSections(result: AuditResult, most: Most): Section[] {
  return [
    listSection("unjudged", "Not judged", unjudgedItems(result, most)),
    result.nodes.length > 0 && reservationsSection(result, most),
    firstVictimsSection(result, most),
    leastRoomSection(result, most),
    nodesSection(result, most),
    listSection("formulas", "Other formulas", comparisonItems(result, most)),
    listSection("patches", "Patches", patchItems(result, most)),
    listSection("basis", "Inputs and assumptions", basisItems(result, most)),
  ].filter((section) => section !== false);
}

function listSection(id: string, heading: string, list: readonly Item[]): Section | false {
  return list.length > 0 && { id, heading, blocks: [{ list }] };
}

export function headline(result: AuditResult): Block {
  const { nodes, formulas, regressions } = result;
  const counts = countsUnder(result, formulas[0]);
  const mistaken = nodes.filter(({ mistakes }) => mistakes.length > 0).length;
  const tone = verdictOf(counts, regressions.length > 0, mistaken > 0);
  const notice = sentences(
    VERDICT_MARKS[tone],
    regressions.length > 0 && `The rendered manifests cause ${count(regressions.length, "regression")}.`,
    mistaken > 0 && `${count(mistaken, "node")} could not be judged.`,
    sum(Object.values(counts)) === 0
      ? "No protected container was judged."
      : `Containers to protect: ${describeCounts(counts)}.`,
  );
  return { notice, tone, items: [...describeBaseline(result), ...describeNodesAtRisk(result)] };
}

function describeBaseline(result: AuditResult): Item[] {
  const { baseline, formulas } = result;
  if (!baseline) return [];
  const findings = result.findings.filter(({ formula }) => formula === formulas[0]);
  const added = findings.filter(({ isNew }) => isNew).length;
  const lost = decidingUnjudged(result).filter(({ isLost }) => isLost).length;
  const tally = sentences(
    words`Baseline ${quote(baseline.file)}: ${count(added, "new finding")}, ${groupDigits(findings.length - added)} known, ${groupDigits(baseline.resolved)} resolved.`,
    lost > 0 && `${count(lost, "container")} can no longer be judged.`,
    baseline.isUpdated && "The baseline is now updated.",
  );
  return [{ text: tally, tone: "strong" }];
}

function countsUnder(result: AuditResult, formula: string | undefined): Counts {
  const total = (status: string): number =>
    result.protected.filter((one) => one.formula === formula && one.status === status).length;
  return { atRisk: total("at-risk"), unjudged: total("not-judged"), passed: total("passed") };
}

export function describeRegression({ ownerContainer, reason, location }: Regression): Item {
  const place = location?.line ? words` (${quote(`${location.file}:${location.line}`)})` : "";
  return { text: words`✗ ${quote(ownerContainer)}${place}: ${quote(reason)}.`, tone: "violated" };
}

/** The containers that the first formula could not judge. Those that had a verdict in the baseline come first. */
export function decidingUnjudged({ unjudged, formulas }: AuditResult): Unjudged[] {
  return putFirst(
    unjudged.filter(({ formula }) => formula === formulas[0]),
    ({ isLost }) => isLost,
  );
}

function unjudgedItems(result: AuditResult, most: Most): Item[] {
  const items = [...groupBy(decidingUnjudged(result), ({ cause }) => cause)].map(([cause, group]): Item => {
    const lost = group.filter(({ isLost }) => isLost).length;
    const nodes = new Set(group.map(({ node }) => node));
    const reasons = [...groupBy(group, ({ reason }) => reason).values()];
    const lostNote = lost > 0 ? `, ${groupDigits(lost)} with a verdict in the baseline` : "";
    return {
      text: `? ${CAUSES[cause]}: ${count(group.length, "container")} on ${count(nodes.size, "node")}${lostNote}`,
      tone: "inconclusive",
      children: firstOf(reasons, most(1, 10), "reason", (some) => ({ text: describeUnjudged(some, most) })),
    };
  });
  const children = firstOf(listMistakes(result, most), most(2, 10), "mistake", (text) => ({ text }));
  if (children.length > 0)
    items.unshift({ text: "? Nodes with mistakes in the input", tone: "inconclusive", children });
  return items;
}

/** Names all the containers, and gives the reason of the first. */
export function describeUnjudged(group: readonly [Unjudged, ...Unjudged[]], most: Most): Text {
  const [containers, nodes] = [group.map(({ container }) => container), group.map(({ node }) => node)];
  return words`${listNames(containers, most)}, on ${listNames(nodes, most)}: ${quote(group[0].reason)}`;
}

/** Each distinct mistake, after the nodes that have it. */
export function listMistakes({ nodes }: AuditResult, most: Most): Text[] {
  const mistakes = nodes.flatMap(({ name, mistakes }) => mistakes.map((mistake) => ({ name, mistake })));
  return [...groupBy(mistakes, ({ mistake }) => mistake)].map(([mistake, group]) => {
    const names = group.map(({ name }) => name);
    return words`${listNames(names, most)}: ${quote(mistake)}`;
  });
}

function comparisonItems(result: AuditResult, most: Most): Item[] {
  const describeMove = ({ container, isProtected, node, from, to }: Move): Text =>
    words`${quote(container)}${isProtected && " (protected)"}, place ${from} → ${to} on ${quote(node)}`;
  return result.comparisons.map(({ formula, against, added, removed, earlier, later, earlierCount, laterCount }) => {
    const lists: [label: string, first: Text[], total: number][] = [
      ["Puts at risk", added.map(quote), added.length],
      ["Makes safe", removed.map(quote), removed.length],
      ["Dies earlier", earlier.map(describeMove), earlierCount],
      ["Dies later", later.map(describeMove), laterCount],
    ];
    // "Adds 0 findings" would hide the containers that this formula could not judge, so its own counts follow.
    const counts = describeCounts(countsUnder(result, formula));
    return {
      text: words`${quote(formula)} against ${quote(against)}: adds ${count(added.length, "finding")} and removes ${groupDigits(removed.length)} (${counts})`,
      tone: "strong",
      children: lists.flatMap(([label, first, total]): Item[] => {
        const shown = first.slice(0, most(1, 10));
        const text = `${label}: ${count(total, "container")}`;
        if (total === 0) return [];
        if (shown.length === 1) return [{ text: [text, total > 1 ? ", such as " : ", ", shown[0]] }];
        const rest = `… and ${groupDigits(total - shown.length)} more. audit.html has each container's place under each formula.`;
        const children: Item[] = shown.map((one) => ({ text: one }));
        return [{ text, children: total > shown.length ? [...children, { text: rest, tone: "muted" }] : children }];
      }),
    };
  });
}

function patchItems({ patches }: AuditResult, most: Most): Item[] {
  if (!patches) return [];
  if (patches.length === 0) return [{ text: "No finding has a patch, so oomlab wrote none." }];
  const children = firstOf(patches, most(2, 500), "command", (one) => ({ text: quote(one.command), isVerbatim: true }));
  return [{ text: `oomlab wrote a patch for ${count(patches.length, "owner")}. To apply:`, children }];
}

function basisItems(result: AuditResult, most: Most): Item[] {
  const { source, usageSources, nodes, formulas, protects, assumptions } = result;
  const size = `${count(nodes.length, "node")}, ${count(sum(nodes.map(({ pods }) => pods)), "pod")}`;
  const usage = usageSources.length > 0 ? listNames(usageSources, most, 4) : "no metrics";
  return [
    words`Pods: ${quote(source)} (${size}). Usage: ${usage}. Formula for oom_score_adj: ${quote(formulas[0] ?? "")}${formulas[0] === "legacy" && ", which the kubelet uses today"}.`,
    words`Protected: ${quote(protects)}.`,
    ...[...new Set(assumptions)].map(quote),
    ...listNotes(result, most),
  ].map((text) => ({ text }));
}

/** What every report says once, besides the assumptions. */
export function listNotes({ nodes, findings }: AuditResult, most: Most): Text[] {
  const ids = nodes.flatMap(({ predictions }) => predictions[0]?.exemptRunaways ?? []);
  return [
    ids.length > 0 &&
      words`Not checked: ${count(ids.length, "container")} with an oom_score_adj of -997 can grow until a node is full (${listNames(ids, most)}). If such a container leaks, the kernel kills every Burstable pod before it.`,
    findings.length > 0 && RESTART_NOTE,
  ].filter((note) => note !== false);
}
