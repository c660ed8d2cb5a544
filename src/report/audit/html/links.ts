// Each anchor is made from names alone, so that a link still works in the next audit's page.

import { createHash } from "node:crypto";
import type { Finding } from "../../../analysis/audit/audit-result.ts";
import { quote, type Text } from "../../document/document.ts";

function anchor(kind: string, ...names: string[]): string {
  return `${kind}-${createHash("sha256").update(names.join("\n")).digest("hex").slice(0, 12)}`;
}

export function nodeAnchor(name: string): string {
  return anchor("node", name);
}

export function nodeLink(name: string): Text {
  return { text: quote(name), href: `#${nodeAnchor(name)}` };
}

/** Of the finding's row in the table of all findings. */
export function findingAnchor({ formula, node, container }: Finding): string {
  return anchor("finding", formula, node, container);
}

/** Of the entry that explains the finding. Replicas with the same cause share that entry. */
export function entryAnchor({ formula, ownerContainer, scenario, runaway, node }: Finding): string {
  return anchor("risk", formula, ownerContainer, scenario, scenario === "runaway" ? runaway : node);
}
