// Findings, grouped by their cause, and the sentences that explain them.

import type { AuditResult, CheckedChange, Finding } from "../../analysis/audit/audit-result.ts";
import { groupBy } from "../../util/group-by.ts";
import { lowest } from "../../util/numbers.ts";
import { exactQuantity, formatBytes } from "../../util/quantity.ts";
import { type Item, join, plain, quote, sentences, type Text, words } from "../document/document.ts";
import { linkToFile } from "../html/links.ts";
import { groupDigits } from "../text.ts";
import { count, firstOf, listNames, type Most, putFirst } from "./outline.ts";

/** Findings that a report describes together, with the figures of the first. */
export type Findings = [Finding, ...Finding[]];

/** The findings that share a runaway, or a shared burst on one node. */
export interface Problem {
  findings: Findings;
  /** The same findings, by NAMESPACE/OWNER/CONTAINER. */
  containers: Findings[];
  /** The size up to which the largest process of a finding's container is safe. */
  safeUpToBytes: (finding: Finding) => number | null;
}

/** How many problems to show. Within a problem, `explained` containers get all their figures, and `brief` more entries give only names and fixes. */
export interface Detail {
  problems: number;
  explained: (problemIndex: number) => number;
  brief: number;
  /** Only a page has this. It gives an explained container its anchor and its patch. */
  boxOf?: (findings: Findings) => Item["box"];
}

export const RESTART_NOTE = "A new request takes effect only when the container restarts.";

/** Only the first formula can fail an audit, so only its findings are listed: new ones first, then by priority. */
export function listProblems(result: AuditResult): Problem[] {
  const isDeciding = ({ formula }: { formula: string }): boolean => formula === result.formulas[0];
  const keyOf = ({ node, container }: { node: string; container: string }): string => `${node}\n${container}`;
  const atRisk = result.protected.filter((one) => one.status === "at-risk" && isDeciding(one));
  const safeSizes = new Map(atRisk.map((one) => [keyOf(one), one.safeUpToBytes]));
  const sorted = putFirst(
    result.findings.filter(isDeciding).sort((a, b) => b.priority - a.priority),
    ({ isNew }) => isNew,
  );
  const byCause = groupBy(sorted, (one) => `${one.scenario} ${one.scenario === "runaway" ? one.runaway : one.node}`);
  return [...byCause.values()].map((findings) => ({
    findings,
    containers: [...groupBy(findings, ({ ownerContainer }) => ownerContainer).values()],
    safeUpToBytes: (finding) => safeSizes.get(keyOf(finding)) ?? null,
  }));
}

export function describeProblem(problem: Problem, index: number, detail: Detail, most: Most): Item {
  const [cause, explained, { brief }] = [describeCause(problem, most), detail.explained(index), detail];
  const others = problem.containers.slice(explained).flat();
  const groups = [...groupBy(others, (one) => plain([labelOf(one), describeAdjs(one), describeFix(one)])).values()];
  const children: Item[] = [
    ...(cause.children ?? []),
    ...problem.containers
      .slice(0, explained)
      .map((findings) => ({ ...explainContainer(findings, problem, most), box: detail.boxOf?.(findings) })),
    ...groups.slice(0, brief).map(
      (group): Item => ({
        text: words`${labelOf(group[0])}${nameContainers(group, most)} (${describeAdjs(group[0])})`,
        tone: "violated",
        children: [{ text: describeFix(group[0]) }],
      }),
    ),
  ];
  const rest = groups.slice(brief).flat();
  if (rest.length > 0) {
    const added = rest.filter(({ isNew }) => isNew).length;
    const names = nameContainers(rest, most, brief > 0 ? 8 : 1);
    children.push({
      text: words`Also at risk${added > 0 && ` (${groupDigits(added)} NEW)`}: ${names}. --full gives the fix for each.`,
      tone: "violated",
    });
  }
  return { ...cause, children };
}

export function describeCause({ findings }: Problem, most: Most): Item {
  const [{ scenario, runaway }] = findings;
  const nodes = listNames(
    findings.map(({ node }) => node),
    most,
    2,
  );
  // The findings of a runaway on one node all list the same containers.
  const distinct = groupBy(findings, (one) => `${one.node}\n${one.runaway}`);
  const growers = [...distinct.values()].flatMap(([first]) => first.runawayContainers);
  const victims = `the kernel kills ${count(findings.length, "protected container")}`;
  if (scenario === "shared-burst")
    return {
      text: words`✗ Shared burst: if the containers on ${nodes} grow toward their limits together, ${victims}.`,
      tone: "violated",
      children: [{ text: words`The containers with the most room to grow are ${listNames(growers, most)}.` }],
    };
  const pods = growers.map((id) => id.slice(0, id.lastIndexOf("/")));
  return {
    text: words`✗ Runaway: if ${quote(runaway)} grows until its node is full, ${victims} before it kills the runaway, on ${nodes}.`,
    tone: "violated",
    children: [...describeLimit(findings, most), { text: words`The runaway's pods: ${listNames(pods, most)}.` }],
  };
}

function describeLimit(findings: Findings, most: Most): Item[] {
  const unlimited = findings.filter((one) => one.runawayLimitBytes === null).map(({ node }) => node);
  if (unlimited.length > 0)
    return [
      {
        text: words`oomlab advises no memory limit for the runaway. A limit that is low enough for ${listNames(unlimited, most)} could be below what one of its replicas already requests or uses.`,
      },
    ];
  const limit = exactQuantity(lowest(findings.flatMap((one) => one.runawayLimitBytes ?? [])));
  const left = findings.filter((one) => one.leavesSharedBurst).length;
  const caveat =
    left > 0
      ? `That limit stops only this runaway. If several containers grow toward their limits together, the kernel still kills ${groupDigits(left)} of the ${groupDigits(findings.length)}. The fixes below spare the containers at risk, with or without that limit.`
      : "That limit was checked against this runaway only.";
  return [
    {
      text: words`To stop the runaway, set the memory limit of ${quote(findings[0].runaway)} to ${limit}.`,
      tone: "strong",
    },
    { text: caveat },
  ];
}

export function explainContainer(findings: Findings, problem: Problem, most: Most): Item {
  const [first] = findings;
  const { ownerKind, owner, priority, location, holdsBelowWorkerBytes: workerBytes } = first;
  // A file with no line number is a dump of the cluster, which nobody edits.
  const place = location?.line ? words`, ${quote(`${location.file}:${location.line}`)}` : "";
  const safeBytes = problem.safeUpToBytes(first);
  const estimates = sentences(
    quote(first.split),
    workerBytes !== null &&
      `If each of the runaway's processes were above ${formatBytes(workerBytes)}, the kernel would kill the runaway first.`,
    safeBytes !== null &&
      (safeBytes > 0
        ? `Staying within a request does not protect a container from the kernel. This one outlives every runaway only if its largest process is at most ${formatBytes(safeBytes)}.`
        : "With its present request, this container has no size that is known to be safe."),
  );
  const fixes = [...groupBy(findings, (one) => plain(describeFix(one))).values()];
  return {
    text: words`${labelOf(first)}${nameContainers(findings, most)} (${quote(`${ownerKind} ${owner}`)}, priority ${priority}${place})`,
    tone: "violated",
    children: [
      { text: describeRisk(findings, most) },
      { text: estimates, tone: "muted" },
      ...firstOf(fixes, most(2, 5), "suggestion", (group) => ({
        text: [fixes.length > 1 && words`For ${nameContainers(group, most)}: `, describeFix(group[0])],
        tone: "strong",
        children: (changeOf(group[0])?.alternatives ?? []).map(({ summary, reservedBytes }) => ({
          text: words`Alternative: ${quote(summary)}. That requests ${describeAdded(reservedBytes)} in total.`,
          tone: "muted",
        })),
      })),
    ],
  };
}

function describeRisk(findings: Findings, most: Most): Text {
  const [{ node, scenario, runaway, usageBytes, requestBytes, isAboveRequest, ...first }] = findings;
  const request = `its request of ${formatBytes(requestBytes)}`;
  const isCoveredByPod = !isAboveRequest && (usageBytes ?? 0) > requestBytes;
  const usage =
    usageBytes === null
      ? `the container's usage is unknown, and ${request} does not protect it at any usage`
      : `the container uses ${formatBytes(usageBytes)}, ${isAboveRequest ? "above" : "within"} ${isCoveredByPod ? "its pod's request" : request}`;
  const rival = scenario === "runaway" ? "the runaway's" : words`that of the growing container ${quote(runaway)}`;
  const others = findings.flatMap((one) => one.otherRunaways);
  return sentences(
    words`On ${quote(node)}, ${usage}.`,
    words`Its oom_score_adj is ${first.oomScoreAdj}, and ${rival} is ${first.runawayOomScoreAdj}.`,
    others.length > 0 && words`It also dies before other runaways: ${listNames(others, most)}.`,
    findings.some((one) => one.hasMoreRunaways) &&
      `The audit stopped listing its other runaways at ${groupDigits(new Set(others).size)}, and there are more.`,
  );
}

function describeAdjs({ oomScoreAdj, runawayOomScoreAdj, scenario }: Finding): string {
  const rival = scenario === "runaway" ? "the runaway's" : "the growing container's";
  return `oom_score_adj ${oomScoreAdj}, ${rival} ${runawayOomScoreAdj}`;
}

function changeOf({ fix }: Finding): CheckedChange | undefined {
  return "reason" in fix ? fix.byHand : fix;
}

function describeFix(finding: Finding): Text {
  const [{ fix }, change] = [finding, changeOf(finding)];
  return sentences(
    "reason" in fix ? words`No patch: ${quote(fix.reason)}.` : words`Fix: ${quote(fix.summary)}.`,
    change &&
      `The container is then safe up to a usage of ${formatBytes(change.holdsUpToBytes)}. The fix requests ${describeAdded(change.reservedBytes)} in total, for ${count(change.replicas, "pod")}.`,
    change?.isAutoscaled && "Warning: a VerticalPodAutoscaler manages these pods, and would undo the fix.",
  );
}

function describeAdded(bytes: number): string {
  return bytes > 0 ? `${formatBytes(bytes)} more` : "no more memory";
}

function nameContainers(findings: readonly Finding[], most: Most, onScreen?: number): Text {
  const names = findings.map(({ container }) => container);
  return listNames(names, most, onScreen);
}

function labelOf({ isNew }: Finding): string {
  return isNew === undefined ? "" : isNew ? "NEW: " : "Known: ";
}

/** The findings that were tried on a real kernel. Those that the kernel contradicted come first. */
export function triedFindings(findings: readonly Finding[]): Finding[] {
  return putFirst(
    findings.filter(({ confirmed, observation }) => confirmed !== null || observation !== undefined),
    ({ confirmed }) => confirmed === false,
  );
}

export function describeObservation(finding: Finding): Item {
  const { confirmed, container, node, formula, observation, kernelLogs = [] } = finding;
  const label = confirmed ? "Confirmed" : confirmed === null ? "? Inconclusive" : "✗ THE KERNEL DISAGREED";
  return {
    text: join(
      [
        words`${label}: ${quote(container)} on ${quote(node)}, under ${quote(formula)}`,
        observation && quote(observation),
      ],
      ": ",
    ),
    tone: confirmed ? "strong" : confirmed === null ? "inconclusive" : "violated",
    children: kernelLogs.map(({ stage, file }) => ({
      text: words`Kernel log ${stage} the fix: ${{ text: quote(file), href: linkToFile(file) }}`,
      isVerbatim: true,
    })),
  };
}
