import { createHash } from "node:crypto";
import { relative, sep } from "node:path";
import type { AuditResult } from "../../analysis/audit/audit-result.ts";
import { VERSION } from "../../host/version.ts";
import { toJson } from "../../util/json.ts";
import { visible } from "../../util/text.ts";
import { type GateCase, listGateCases } from "./summary/gate.ts";
import { count } from "./summary/names.ts";
import { AT_RISK_MEANING } from "./summary/overview.ts";
import { listMistakes } from "./summary/unjudged.ts";

/** GitHub refuses a run with more. */
const MOST_RESULTS = 25_000;
const MOST_NAMES = 5;

const AT_RISK = {
  id: "dies-before-runaway",
  shortDescription: { text: "A protected container is predicted to die before a runaway" },
  fullDescription: { text: AT_RISK_MEANING },
  help: { text: "Apply the fix in the message. `oomlab audit --write-patches DIR` writes it as a patch." },
  defaultConfiguration: { level: "error" },
};
const UNJUDGED = {
  id: "not-judged",
  shortDescription: { text: "A protected container could not be judged" },
  fullDescription: { text: "What was stated or measured shows neither that it is at risk nor that it is not." },
  help: { text: "Collect what the message names, and run `oomlab audit` again." },
  defaultConfiguration: { level: "warning" },
};

export function renderAuditSarif(result: AuditResult): string {
  const cases = listGateCases(result);
  const notes = listMistakes(result, MOST_NAMES).map((mistake) => `Not judged: ${mistake}`);
  if (cases.length > MOST_RESULTS) notes.push(`${count(cases.length - MOST_RESULTS, "result")} left out for length.`);
  const toolExecutionNotifications = notes.map((note) => ({ level: "error", message: toMessage([note]) }));
  return toJson({
    $schema: "https://json.schemastore.org/sarif-2.1.0.json",
    version: "2.1.0",
    runs: [
      {
        tool: { driver: { name: "oomlab", version: VERSION, rules: [AT_RISK, UNJUDGED] } },
        invocations: [{ executionSuccessful: true, toolExecutionNotifications }],
        results: cases.slice(0, MOST_RESULTS).map((one) => toResult(one, result.baseline !== undefined)),
      },
    ],
  });
}

function toResult(
  { ownerContainer, isAtRisk, outcome, isUnchanged, location, lines }: GateCase,
  hasBaseline: boolean,
): object {
  const rule = isAtRisk ? AT_RISK : UNJUDGED;
  // GitHub refuses the whole file if one result has no file, so a live object gets a path made of its name.
  const path = location ? relative(".", location.file).split(sep) : ["cluster", ...ownerContainer.split("/")];
  const physicalLocation = {
    artifactLocation: { uri: path.map(encodeURIComponent).join("/") },
    region: { startLine: location?.line ?? 1 },
  };
  return {
    ruleId: rule.id,
    level: { failure: "error", error: "warning", known: "note" }[outcome],
    message: toMessage(lines),
    locations: [{ physicalLocation, logicalLocations: [{ fullyQualifiedName: ownerContainer }] }],
    // The only key that GitHub reads. Left to itself it hashes the line, which all results in a JSON file share.
    partialFingerprints: { primaryLocationLineHash: createHash("sha256").update(ownerContainer).digest("hex") },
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
