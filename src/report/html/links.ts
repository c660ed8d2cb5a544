import { createHash } from "node:crypto";
import { type CellKey, caseId } from "../../plan/cell-key.ts";
import { describeSoftware } from "../../plan/node-config.ts";
import { visible } from "../../util/text.ts";
import type { Verdict } from "../../verdict/result.ts";
import { VERDICT_MARKS } from "../summary/cell-facts.ts";
import { type Content, html, type Markup } from "./markup.ts";

/** Made from the key alone, so that a link to a cell still finds it in the next night's report. */
export function anchorOf(key: CellKey): string {
  const digest = createHash("sha256")
    .update(`${caseId(key)}${key.formula}${describeSoftware(key)}`)
    .digest("hex");
  return `${`${key.workload}-${key.formula}`.replace(/[^A-Za-z0-9]+/g, "-").slice(0, 60)}-${digest.slice(0, 8)}`;
}

export function linkTo(key: CellKey, content: Content): Markup {
  return html`<a href="#${anchorOf(key)}">${content}</a>`;
}

/** The address of a file beside the page. Encoding keeps a user's name from becoming a scheme or a host. */
export function linkToFile(path: string): string {
  return `./${visible(path).split("/").map(encodeURIComponent).join("/")}`;
}

export function verdictLabel(verdict: Verdict): Markup {
  return html`<b class="verdict ${verdict}"><span aria-hidden="true">${VERDICT_MARKS[verdict]}</span> ${verdict}</b>`;
}
