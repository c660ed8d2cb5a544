import { stringify } from "yaml";
import type { AuditResult } from "../../../analysis/audit/audit-result.ts";
import { type Content, html, type Markup } from "../../html/markup.ts";
import {
  baselineLabel,
  byOwner,
  byOwnerContainer,
  decidingFindings,
  describeFixes,
  describeOtherFixes,
  describeOwner,
  describeRisk,
  describeRunawayLimit,
  describeSplit,
  type Findings,
} from "../summary/findings.ts";
import { count } from "../summary/names.ts";
import { moreNote, nodeLink } from "./parts.ts";

const MOST_OWNERS = 500;
const MOST_OPEN_OWNERS = 8;
const MOST_FIXES = 5;
const MOST_NAMES = 4;

export function ownerSections(result: AuditResult): Content {
  const owners = byOwner(decidingFindings(result));
  if (owners.length === 0) return false;
  const sections = owners.slice(0, MOST_OWNERS).map((findings) => ownerSection(findings, result));
  const folded = sections.slice(MOST_OPEN_OWNERS);
  return html`${sections.slice(0, MOST_OPEN_OWNERS)}${
    folded.length > 0 &&
    html`<details><summary>${count(owners.length - MOST_OPEN_OWNERS, "more owner")}</summary>${folded}${moreNote(owners.length - MOST_OWNERS)}</details>`
  }`;
}

function ownerSection(findings: Findings, { patches }: AuditResult): Markup {
  const [first] = findings;
  const label = baselineLabel(first);
  const containers = byOwnerContainer(findings);
  const fixes = describeFixes(findings, MOST_NAMES);
  const alternatives = [...describeOtherFixes(findings), ...containers.flatMap((group) => describeRunawayLimit(group))];
  const nodes = [...new Set(findings.map(({ node }) => node))].slice(0, MOST_NAMES);
  const patch = findings.find(({ fix }) => fix.patch)?.fix.patch;
  const written = patches?.filter(({ owner, ownerKind }) => owner === first.owner && ownerKind === first.ownerKind);
  return html`<section class="cell owner">
    <h3>${label && html`<b class="tag${first.isNew && " loud"}">${label}</b> `}${describeOwner(findings)}</h3>
    <div>${containers.map((group) => html`<p>${describeRisk(group, MOST_NAMES)}<br><small>${describeSplit(group)}</small></p>`)}
    ${fixes.slice(0, MOST_FIXES).map((text) => html`<p class="fix">${text}</p>`)}${moreNote(fixes.length - MOST_FIXES)}
    ${alternatives.map((text) => html`<p class="muted">${text}</p>`)}
    <nav class="muted">Kill order: ${nodes.map(nodeLink)}</nav></div>
    ${patch && html`<div><pre class="patch">${toYaml(patch)}</pre>${written?.map(({ command }) => html`<p class="quoted">${command}</p>`)}</div>`}
    </section>`;
}

/** kubectl reads YAML 1.1, in which a container named "on" needs quotes. */
function toYaml(patch: object): string {
  return stringify(patch, { version: "1.1" });
}
