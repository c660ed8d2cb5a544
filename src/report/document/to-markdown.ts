import { plural, visible } from "../../util/text.ts";
import { type Block, type Blocks, flatten, type Item, type Text, type Tone, writeText } from "./document.ts";

const LONGEST_QUOTE = 400;

/** `page` is the file that has whatever is cut for length. */
export function toMarkdown(title: string, blocks: Blocks, page: string): string {
  return `${[`## ${title}`, "", ...writeBlocks(blocks, 3, page)].join("\n")}\n`;
}

function writeBlocks(blocks: Blocks, level: number, page: string): string[] {
  return blocks
    .map((block) => (block ? within(block.mostCharacters ?? Infinity, writeBlock(block, level, page), page) : []))
    .filter((lines) => lines.some(Boolean))
    .flatMap((lines, index) => (index > 0 ? ["", ...lines] : lines));
}

function writeBlock(block: Block, level: number, page: string): string[] {
  if ("paragraph" in block) return [write(block.paragraph, block.tone)];
  if ("notice" in block)
    return [write(block.notice, block.tone && "strong"), ...(block.items?.length ? ["", ...list(block.items)] : [])];
  if ("list" in block) return list(block.list);
  if ("chart" in block) return writeBlocks(block.fallback ?? [], level, page);
  if ("cards" in block) return writeBlocks(block.cards.flat(), level, page);
  if ("table" in block) {
    const titles = block.table.columns.map(({ title, isQuoted }) => (isQuoted ? code(title) : write(title)));
    const rows = block.table.rows.map(({ cells }) => cells.map((cell) => write(cell)));
    return [titles, titles.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`);
  }
  if ("summary" in block) {
    const summary = `<details><summary>${write(block.summary)}</summary>`;
    return [summary, "", ...writeBlocks(block.blocks, level, page), "", "</details>"];
  }
  const body = writeBlocks([{ paragraph: block.note }, ...block.blocks], level + 1, page);
  return [`${"#".repeat(level)} ${write(block.heading)}`, "", ...body];
}

function list(items: readonly Item[]): string[] {
  return flatten(items).map(([{ text, tone }, depth]) => `${"  ".repeat(depth)}- ${write(text, tone)}`);
}

/** Links are dropped, since they lead to anchors and files that a comment does not have. */
function write(text: Text, tone?: Tone): string {
  return writeText(
    { text, tone },
    {
      own: (own) => own.replace(/[\\`*[<|]/g, "\\$&").replaceAll("\n", "<br>"),
      quoted: code,
      span: (written, span) => (span.tone === "violated" || span.tone === "strong" ? `**${written}**` : written),
    },
  );
}

/** Only within code does GitHub leave mentions, references and addresses alone. */
function code(text: string): string {
  const shown = visible(text.length > LONGEST_QUOTE ? `${text.slice(0, LONGEST_QUOTE)}…` : text);
  if (!/[`|<]/.test(shown)) return shown && `\`${shown}\``;
  return `<code>${shown.replace(/[!-/:-@[-`{-~]/g, (mark) => `&#${mark.charCodeAt(0)};`)}</code>`;
}

function within(budget: number, lines: string[], page: string): string[] {
  let length = 0;
  const kept = lines.filter((line) => {
    length += line.length + 1;
    return length <= budget;
  });
  const cut = lines.length - kept.length;
  return cut > 0 ? [...kept, "", `_${plural(cut, "more line")} left out for length; see ${page}._`] : lines;
}
