// Findings, grouped by their cause, and the sentences that explain them.

import type { AuditResult, CheckedChange, Finding } from "../../analysis/audit/audit-result.ts";
import { groupBy } from "../../util/group-by.ts";
import { lowest } from "../../util/numbers.ts";
import { exactQuantity, formatBytes } from "../../util/quantity.ts";
import { groupDigits } from "../text.ts";
import { count, type Format, firstOf, type Item, listNames, putFirst, sentences } from "./outline.ts";

/** The figures that a report gives for them are those of the first. */
export type Findings = [Finding, ...Finding[]];

/** The findings that share a runaway, or a shared burst on one node. */
export interface Problem {
  findings: Findings;
  /** The same findings, by NAMESPACE/OWNER/CONTAINER. */
  containers: Findings[];
  /** The size up to which the largest process of a finding's container is safe. */
  safeUpToBytes: (finding: Finding) => number | null;
}

export const RESTART_NOTE = "A new request takes effect only when the container restarts.";

/** Those of the first formula, which alone can fail an audit. New findings come first, then the highest priority. */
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

/** The first `explained` containers get all their figures, and up to `brief` more items give only names and fixes. */
export function describeProblem(problem: Problem, explained: number, brief: number, format: Format): Item {
  const cause = describeCause(problem, format);
  const others = problem.containers.slice(explained).flat();
  const groups = [...groupBy(others, (one) => `${labelOf(one)}${describeFix(one, format)}`).values()];
  const children = [
    ...(cause.children ?? []),
    ...problem.containers.slice(0, explained).map((findings) => explainContainer(findings, problem, format)),
    ...groups.slice(0, brief).map(
      (group): Item => ({
        text: `${labelOf(group[0])}${nameContainers(group, format)}`,
        tone: "violated",
        children: [{ text: describeFix(group[0], format) }],
      }),
    ),
  ];
  const rest = groups.slice(brief).flatMap((group) => group.map(({ container }) => container));
  if (rest.length > 0) {
    const added = groups.slice(brief).flatMap((group) => group.filter(({ isNew }) => isNew)).length;
    const names = listNames(rest, format, brief > 0 ? 8 : 1);
    children.push({
      text: `Also at risk${added > 0 ? ` (${groupDigits(added)} NEW)` : ""}: ${names}. --full gives the fix for each.`,
      tone: "violated",
    });
  }
  return { ...cause, children };
}

export function describeCause({ findings }: Problem, format: Format): Item {
  const [{ scenario, runaway }] = findings;
  const nodes = listNames(
    findings.map(({ node }) => node),
    format,
    2,
  );
  // The findings of a runaway on one node all list the same containers.
  const distinct = groupBy(findings, (one) => `${one.node}\n${one.runaway}`);
  const growers = [...distinct.values()].flatMap(([first]) => first.runawayContainers);
  const victims = `the kernel kills ${count(findings.length, "protected container")}`;
  if (scenario === "shared-burst")
    return {
      text: `✗ Shared burst: if the containers on ${nodes} grow toward their limits together, ${victims}.`,
      tone: "violated",
      children: [{ text: `The containers that grow include ${listNames(growers, format)}.` }],
    };
  const pods = growers.map((id) => id.slice(0, id.lastIndexOf("/")));
  return {
    text: `✗ Runaway: if ${format.quote(runaway)} fills its node, ${victims} before it, on ${nodes}.`,
    tone: "violated",
    children: [...describeLimit(findings, format), { text: `The runaway's pods: ${listNames(pods, format)}.` }],
  };
}

function describeLimit(findings: Findings, format: Format): Item[] {
  const unlimited = findings.filter((one) => one.runawayLimitBytes === null).map(({ node }) => node);
  if (unlimited.length > 0)
    return [
      {
        text: `No memory limit is advised for the runaway. The other pods on ${listNames(unlimited, format)} may leave less than one of its replicas already requests or uses.`,
      },
    ];
  const limit = exactQuantity(lowest(findings.flatMap((one) => one.runawayLimitBytes ?? [])));
  const left = findings.filter((one) => one.leavesSharedBurst).length;
  const caveats = sentences(
    "That limit was checked against this runaway only.",
    left > 0 &&
      `A shared burst remains: if containers grow toward their limits together, the kernel still kills ${groupDigits(left)} of the ${groupDigits(findings.length)}.`,
  );
  return [
    {
      text: `To stop the runaway, set the memory limit of ${format.quote(findings[0].runaway)} to ${limit}.`,
      tone: "strong",
    },
    { text: caveats },
  ];
}

export function explainContainer(findings: Findings, problem: Problem, format: Format): Item {
  const { quote, most } = format;
  const [first] = findings;
  const { ownerKind, owner, priority, location, holdsBelowWorkerBytes: workerBytes } = first;
  // A file with no line is a dump, which is no place to edit.
  const place = location?.line ? `, ${quote(`${location.file}:${location.line}`)}` : "";
  const safeBytes = problem.safeUpToBytes(first);
  const estimates = sentences(
    quote(first.split),
    workerBytes !== null && `The finding no longer holds if those workers are above ${formatBytes(workerBytes)}.`,
    safeBytes !== null &&
      (safeBytes > 0
        ? `This container is safe while its largest process is at most ${formatBytes(safeBytes)}.`
        : "With its present request, this container has no size that is known to be safe."),
  );
  const fixes = [...groupBy(findings, (one) => describeFix(one, format))];
  return {
    text: `${labelOf(first)}${nameContainers(findings, format)} (${quote(`${ownerKind} ${owner}`)}, priority ${priority}${place})`,
    tone: "violated",
    findings,
    children: [
      { text: describeRisk(findings, format) },
      { text: estimates, tone: "muted" },
      ...firstOf(fixes, most(2, 5), "answer", ([text, group]) => ({
        text: fixes.length > 1 ? `For ${nameContainers(group, format)}: ${text}` : text,
        tone: "strong",
        children: (changeOf(group[0])?.alternatives ?? []).map(({ summary, reservedBytes }) => ({
          text: `Alternative: ${quote(summary)}. That reserves ${describeReserved(reservedBytes)}.`,
          tone: "muted",
        })),
      })),
    ],
  };
}

function describeRisk(findings: Findings, format: Format): string {
  const [{ node, scenario, runaway, usageBytes, requestBytes, isAboveRequest, ...first }] = findings;
  const request = `its request of ${formatBytes(requestBytes)}`;
  const isCoveredByPod = !isAboveRequest && (usageBytes ?? 0) > requestBytes;
  const usage =
    usageBytes === null
      ? `the container's usage is unknown, and ${request} does not protect it at any usage`
      : `the container uses ${formatBytes(usageBytes)}, ${isAboveRequest ? "above" : "within"} ${isCoveredByPod ? "its pod's request" : request}`;
  const rival = scenario === "runaway" ? "the runaway's" : `that of the growing container ${format.quote(runaway)}`;
  const others = findings.flatMap((one) => one.otherRunaways);
  const isCut = findings.some((one) => one.hasMoreRunaways);
  return sentences(
    `On ${format.quote(node)}, ${usage}.`,
    `Its oom_score_adj is ${first.oomScoreAdj}, and ${rival} is ${first.runawayOomScoreAdj}.`,
    others.length > 0 && `It also dies before other runaways: ${listNames(others, format)}.`,
    isCut &&
      `The audit stopped listing its other runaways at ${groupDigits(new Set(others).size)}, and there are more.`,
  );
}

function changeOf({ fix }: Finding): CheckedChange | undefined {
  return "reason" in fix ? fix.byHand : fix;
}

function describeFix(finding: Finding, { quote }: Format): string {
  const [{ fix }, change] = [finding, changeOf(finding)];
  return sentences(
    "reason" in fix ? `No patch: ${quote(fix.reason)}.` : `Fix: ${quote(fix.summary)}.`,
    change !== undefined &&
      `The fix holds up to a usage of ${formatBytes(change.holdsUpToBytes)}, and reserves ${describeReserved(change.reservedBytes)} for ${count(change.replicas, "pod")}.`,
    change?.isAutoscaled === true && "Warning: a VerticalPodAutoscaler manages these pods, and would undo the fix.",
  );
}

function describeReserved(bytes: number): string {
  return bytes > 0 ? `${formatBytes(bytes)} more` : "no more memory";
}

function nameContainers(findings: Findings, format: Format): string {
  return listNames(
    findings.map(({ container }) => container),
    format,
  );
}

function labelOf({ isNew }: Finding): string {
  return isNew === undefined ? "" : isNew ? "NEW: " : "Known: ";
}

/** Those that were tried on a real kernel. Those that it contradicted come first. */
export function triedFindings(findings: readonly Finding[]): Finding[] {
  return putFirst(
    findings.filter(({ confirmed, observation }) => confirmed !== null || observation !== undefined),
    ({ confirmed }) => confirmed === false,
  );
}

export function describeObservation(finding: Finding, { quote }: Format): Item {
  const { confirmed, container, node, formula, observation } = finding;
  const label = confirmed ? "Confirmed" : confirmed === null ? "? Inconclusive" : "✗ THE KERNEL DISAGREED";
  return {
    text: `${label}: ${quote(container)} of ${quote(node)}, under ${quote(formula)}${observation ? `: ${quote(observation)}` : ""}`,
    tone: confirmed ? "strong" : confirmed === null ? "inconclusive" : "violated",
  };
}
