import { createHash } from "node:crypto";
import { relative, sep } from "node:path";
import type { AuditResult } from "../../analysis/audit/audit-result.ts";
import { VERSION } from "../../host/version.ts";
import { toJson } from "../../util/json.ts";
import { visible } from "../../util/text.ts";
import { plain } from "../document/document.ts";
import { type GateCase, listGateCases } from "./gate.ts";
import { count, FILE } from "./outline.ts";
import { AT_RISK_MEANING, listMistakes, listNotes } from "./sections.ts";

/** GitHub refuses a run with more. */
const MOST_RESULTS = 25_000;

const REGRESSION = {
  meaning: "A rendered manifest makes a protected container more likely to be killed.",
  help: "Undo the change. If the change is intended, accept it with `oomlab audit --baseline FILE --update-baseline`.",
};
const RULES: Record<GateCase["rule"], { title: string; meaning: string; help: string }> = {
  "dies-before-runaway": {
    title: "A protected container is predicted to die before the cause of an OOM",
    meaning: AT_RISK_MEANING,
    help: "Apply a fix from the message. `oomlab audit --write-patches DIR` writes the container's fix as a patch.",
  },
  "not-judged": {
    title: "A protected container could not be judged",
    meaning: "The input shows neither that the container is at risk nor that it is safe.",
    help: "Collect what the message names, and run `oomlab audit` again.",
  },
  "qos-falls": { title: "A protected container gets a lower QoS class", ...REGRESSION },
  "adj-rises": { title: "A container that is at risk gets a higher oom_score_adj", ...REGRESSION },
  "limit-below-usage": { title: "A protected container gets a memory limit below its usage", ...REGRESSION },
};

export function renderAuditSarif(result: AuditResult): string {
  const cases = listGateCases(result);
  const notes = listMistakes(result, FILE).map((mistake) => `Not judged: ${plain(mistake)}`);
  if (cases.length > MOST_RESULTS) notes.push(`${count(cases.length - MOST_RESULTS, "result")} left out for length.`);
  const toolExecutionNotifications = notes.map((note) => ({ level: "error", message: toMessage([note]) }));
  const rules = Object.entries(RULES).map(([id, { title, meaning, help }]) => ({
    id,
    shortDescription: { text: title },
    fullDescription: { text: meaning },
    help: { text: help },
    defaultConfiguration: { level: id === "not-judged" ? "warning" : "error" },
  }));
  const properties = {
    formula: visible(result.formulas[0] ?? ""),
    source: visible(result.source),
    usageSources: result.usageSources.map(visible),
    protects: visible(result.protects),
    assumptions: [...new Set(result.assumptions)].map(visible),
    notes: listNotes(result, FILE).map(plain).map(visible),
  };
  return toJson({
    $schema: "https://json.schemastore.org/sarif-2.1.0.json",
    version: "2.1.0",
    runs: [
      {
        tool: { driver: { name: "oomlab", version: VERSION, rules } },
        properties,
        invocations: [{ executionSuccessful: true, toolExecutionNotifications }],
        results: cases.slice(0, MOST_RESULTS).map((one) => toResult(one, result.baseline !== undefined)),
      },
    ],
  });
}

function toResult(
  { ownerContainer, rule, change, outcome, isUnchanged, location, lines }: GateCase,
  hasBaseline: boolean,
): object {
  const identity = change ? `${ownerContainer} ${change}` : ownerContainer;
  // GitHub refuses the whole file if one result has no file, so a live object gets a path made of its name.
  const path = location ? relative(".", location.file).split(sep) : ["cluster", ...ownerContainer.split("/")];
  const physicalLocation = {
    artifactLocation: { uri: path.map(encodeURIComponent).join("/") },
    region: { startLine: location?.line ?? 1 },
  };
  return {
    ruleId: rule,
    level: { failure: "error", error: "warning", known: "note" }[outcome],
    message: toMessage(lines),
    locations: [{ physicalLocation, logicalLocations: [{ fullyQualifiedName: ownerContainer }] }],
    // The only key that GitHub reads. Left to itself it hashes the line, which all results in a JSON file share.
    partialFingerprints: { primaryLocationLineHash: createHash("sha256").update(identity).digest("hex") },
    baselineState: hasBaseline ? (isUnchanged ? "unchanged" : "new") : undefined,
  };
}

/** SARIF reads brackets as a link, and braces as a placeholder. */
function toMessage(lines: readonly string[]): { text: string } {
  return {
    text: lines
      .map(visible)
      .join("\n")
      .replace(/[\\[\]]/g, "\\$&")
      .replace(/[{}]/g, "$&$&"),
  };
}
