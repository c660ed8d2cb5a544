import { createHash } from "node:crypto";
import { type Content, html, type Markup } from "../../html/markup.ts";
import { groupDigits } from "../../text.ts";

/** Made from the name alone, so that a link to a node still finds it in the next audit's page. */
export function nodeAnchor(name: string): string {
  return `node-${createHash("sha256").update(name).digest("hex").slice(0, 12)}`;
}

export function nodeLink(name: string): Markup {
  return html`<a href="#${nodeAnchor(name)}">${name}</a>`;
}

export function moreNote(amount: number): Content {
  return (
    amount > 0 &&
    html`<p class="muted">… and ${groupDigits(amount)} more, which <code>oomlab audit --full</code> lists.</p>`
  );
}

export function cappedList(items: readonly Content[], most: number): Content {
  if (items.length === 0) return false;
  return html`<ul class="items">${items.slice(0, most).map((item) => html`<li>${item}</li>`)}</ul>${moreNote(items.length - most)}`;
}
