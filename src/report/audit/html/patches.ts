import { stringify } from "yaml";
import type { AuditResult, Finding } from "../../../analysis/audit/audit-result.ts";
import { patchCommand } from "../../../analysis/audit/commands.ts";
import { groupBy } from "../../../util/group-by.ts";
import { html, type Markup } from "../../html/markup.ts";
import { count } from "../outline.ts";
import { nodeAnchor } from "./links.ts";

const MOST_SHOWN = 4;
/** A pod may have hundreds of containers at risk, and each of their entries would repeat the same long patch. */
const MOST_PATCH_CHARACTERS = 4000;
const PATCH_FILE = "patch.yaml";
const patchTexts = new WeakMap<object, string>();

/** What the page shows beside an entry: its patches, and links to the kill orders of its nodes. */
export function patchesAndNodes(findings: readonly Finding[], { patches: written }: AuditResult): Markup {
  const patches = [...groupBy(findings, ({ fix }) => fix.patch)].flatMap(([patch, [first]]) => {
    const own = written?.find(({ owner, ownerKind }) => owner === first.owner && ownerKind === first.ownerKind);
    return patch ? labelledPatch(patch, own?.file, own?.command ?? patchCommand(first.ownerKind, PATCH_FILE)) : [];
  });
  const nodes = [...new Set(findings.map(({ node }) => node))];
  return html`${patches.slice(0, MOST_SHOWN)}
    ${patches.length > MOST_SHOWN && html`<p class="muted">… and ${patches.length - MOST_SHOWN} more, which --json has.</p>`}
    <nav class="muted">Kill order on: ${nodes.slice(0, MOST_SHOWN).map((name) => html`<a href="#${nodeAnchor(name)}">${name}</a>`)}
    ${nodes.length > MOST_SHOWN && `and ${count(nodes.length - MOST_SHOWN, "more node")}`}</nav>`;
}

function labelledPatch(patch: object, file: string | undefined, command: string): Markup {
  // kubectl reads YAML 1.1, in which a container named "on" needs quotes.
  const text = patchTexts.get(patch) ?? stringify(patch, { version: "1.1" });
  patchTexts.set(patch, text);
  const isTooLong = text.length > MOST_PATCH_CHARACTERS;
  if (isTooLong && file === undefined)
    return html`<p class="muted">The patch is too long to show. --write-patches DIR writes it to a file.</p>`;
  return html`<p class="muted">${file === undefined ? `Save this patch as ${PATCH_FILE}` : `The patch is in ${file}`}. To apply it:<br><code class="apply">${command}</code></p>
    ${!isTooLong && html`<pre class="patch">${text}</pre>`}`;
}
