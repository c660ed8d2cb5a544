import { createHash } from "node:crypto";
import { type Content, html, type Markup } from "../html/markup.ts";
import { STYLE } from "../html/style.ts";
import { type Block, type Blocks, type Item, type Table, type Text, writeText } from "./document.ts";

/** Further items of a notice are folded away. */
const MOST_NOTICE_ITEMS = 5;

/** The page can load nothing, and can run no script but `script`. */
export function toPage(title: string, body: Content, { style, script }: { style?: Markup; script?: Markup }): string {
  const allowed = script && html`; script-src 'sha256-${createHash("sha256").update(script.source).digest("base64")}'`;
  return html`<!doctype html>
    <html lang="en"><head><meta charset="utf-8">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'${allowed}">
    <title>${title}</title>${STYLE}${style}</head>
    <body><main>
    ${body}
    </main>${script && html`<script>${script}</script>`}</body></html>\n`.source;
}

export function toHtml(blocks: Blocks, level = 2): Content {
  return blocks.map((block) => block && writeBlock(block, level));
}

function writeBlock(block: Block, level: number): Content {
  if ("paragraph" in block) return html`<p${attribute("class", block.tone)}>${inline(block.paragraph)}</p>`;
  if ("list" in block) return list(block.list);
  if ("table" in block) return table(block.table);
  if ("chart" in block) return block.chart();
  if ("notice" in block) {
    const { notice, tone, items = [] } = block;
    const rest = items.slice(MOST_NOTICE_ITEMS);
    return html`<div class="notice ${tone === "violated" ? "alarm" : tone}">${inline({ text: notice, tone: tone && "strong" })}
      ${list(items.slice(0, MOST_NOTICE_ITEMS))}
      ${rest.length > 0 && html`<details><summary>${rest.length} more</summary>${list(rest)}</details>`}</div>`;
  }
  if ("cards" in block)
    return html`<div class="cards${block.isWide && " wide"}">${block.cards.map((card) => html`<div class="card">${toHtml(card, level)}</div>`)}</div>`;
  if ("summary" in block)
    return html`<details><summary>${inline(block.summary)}</summary>${toHtml(block.blocks, level)}</details>`;
  const { id, heading, note, blocks } = block;
  return html`<section${attribute("id", id)}><h${level}>${inline(heading)}${note && html` <small>${note}</small>`}</h${level}>${toHtml(blocks, level + 1)}</section>\n`;
}

function inline(text: Text): Markup {
  const asText = (words: string): string => html`${words}`.source;
  const span = (source: string, { tone, href }: { tone?: string; href?: string }): string => {
    const toned = tone ? html`<span class="${tone}">${{ source }}</span>` : { source };
    return (href === undefined ? toned : html`<a href="${href}">${toned}</a>`).source;
  };
  return { source: writeText(text, { own: (own) => asText(own).replaceAll("\n", "<br>"), quoted: asText, span }) };
}

function attribute(name: string, value: string | undefined): Content {
  return value && html` ${name}="${value}"`;
}

function list(items: readonly Item[] = []): Content {
  return items.length > 0 && html`<ul class="items">${items.map(listItem)}</ul>`;
}

function listItem({ text, tone, isVerbatim, children, box }: Item): Markup {
  const line = isVerbatim ? html`<code>${inline(text)}</code>` : inline({ text, tone });
  if (!box) return html`<li>${line}${list(children)}</li>`;
  return html`<li class="cell box" id="${box.id}"><div>${line} <a href="#${box.id}" aria-label="Link to this entry">#</a>${list(children)}</div><div>${box.aside()}</div></li>`;
}

/** A page may have 50,000 rows, so cells have neither classes nor the end tags that HTML makes optional. */
function table({ columns, rows }: Table): Markup {
  const left = columns.flatMap(({ alignRight }, index) => (alignRight ? [] : index + 1)).join(" ");
  const body = rows.map(
    ({ cells, tone, id }) =>
      html`<tr${attribute("class", tone)}${attribute("id", id)}>${cells.map((cell) => html`<td>${inline(cell)}`)}`,
  );
  return html`<div class="scrolls long"><table class="data" data-left="${left}"><thead><tr>${columns.map(({ title }) => html`<th>${inline(title)}`)}<tbody>${body}</table></div>`;
}
