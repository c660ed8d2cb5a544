import wrapAnsi from "wrap-ansi";
import { visible } from "../../util/text.ts";
import { type Column, formatTable, type Paint, type Style, VERDICT_STYLES } from "../text.ts";
import { type Block, type Blocks, flatten, type Item, plain, type Table, type Tone, writeText } from "./document.ts";

const INDENT = "  ";
/** A name is never shortened to fewer characters. */
const SHORTEST_NAME = 24;
const STYLES: Record<Tone, Style> = { ...VERDICT_STYLES, strong: "bold", muted: "dim" };

export function toTerminal(blocks: Blocks, width: number, paint: Paint): string[] {
  const lines = blocks.flatMap((block) => (block ? writeBlock(block, width, paint) : []));
  return lines[0] === "" ? lines.slice(1) : lines;
}

function writeBlock(block: Block, width: number, paint: Paint): string[] {
  const write = (blocks: Blocks): string[] => blocks.flatMap((one) => (one ? writeBlock(one, width, paint) : []));
  const list = (items: readonly Item[]): string[] =>
    flatten(items).flatMap(([item, depth]) => wrap(item, INDENT.repeat(depth), width, paint));
  if ("paragraph" in block) return list([{ text: block.paragraph, tone: block.tone }]);
  if ("notice" in block) return ["", ...list([{ text: block.notice, tone: block.tone, children: block.items }])];
  if ("list" in block) return list(block.list);
  if ("table" in block) return fitTable(block.table, width, paint);
  if ("chart" in block) return block.draw?.(width, paint) ?? write(block.fallback ?? []);
  if ("cards" in block) return write(block.cards.flat());
  if ("summary" in block) return [...list([{ text: block.summary }]), ...write(block.blocks)];
  const note: Item[] = block.note ? [{ text: block.note, tone: "muted" }] : [];
  return ["", ...list([{ text: block.heading, tone: "strong" }, ...note]), ...write(block.blocks)];
}

function wrap({ text, tone, isVerbatim }: Item, indent: string, width: number, paint: Paint): string[] {
  const safe = writeText(text, {
    own: visible,
    quoted: visible,
    span: (written, span) => (span.tone && !tone ? paint(written, STYLES[span.tone]) : written),
  });
  const painted = tone ? paint(safe, STYLES[tone]) : safe;
  if (isVerbatim) return [indent + painted];
  return wrapAnsi(painted, width - indent.length - INDENT.length, { hard: true })
    .split("\n")
    .map((line, index) => indent + (index > 0 ? INDENT : "") + line);
}

/**
 * A table that is too wide first loses its optional columns, and then the middles of the names that may be shortened.
 * Columns that still do not fit go into another table below, which repeats the names. If not even one column fits beside
 * the names, the table becomes a list.
 */
export function fitTable({ columns, rows }: Table, width: number, paint: Paint): string[] {
  const cells = rows.map((row) => row.cells.map(plain));
  const layOut = (some: readonly Column[], longestName = Infinity): string[] => {
    const titles = [-2, -1].map((line) => some.map(({ title }) => title.split("\n").at(line) ?? ""));
    const body = cells.map((row) =>
      some.map((column) => shorten(row[columns.indexOf(column)] ?? "", longestName * (column.shortens ?? Infinity))),
    );
    const untitled = some.map((column) => ({ ...column, title: "" }));
    return formatTable(untitled, [...titles.filter((row) => row.some(Boolean)), ...body]).slice(1);
  };
  const fits = (some: readonly Column[], longestName?: number): boolean =>
    layOut(some, longestName).every(({ length }) => length <= width);

  let kept = columns;
  for (const column of columns.filter(({ isOptional }) => isOptional))
    if (!fits(kept)) kept = kept.filter((one) => one !== column);
  let longestName = fits(kept) || !kept.some(({ shortens }) => shortens) ? Infinity : width;
  while (longestName < Infinity && longestName > SHORTEST_NAME && !fits(kept, longestName)) longestName -= 2;

  const nameCount = Math.max(1, kept.filter(({ shortens }) => shortens).length);
  const [names, rest] = [kept.slice(0, nameCount), kept.slice(nameCount)];
  if (!rest.every((column) => fits([...names, column], longestName)))
    return rows.flatMap(({ tone }, index) => {
      const [name, ...others] = cells[index] ?? [];
      const figures = others.map((cell, at) => `${columns[at + 1]?.title.replace("\n", " ")} ${cell}`);
      return wrap({ text: `${name}: ${figures.join(", ")}`, tone }, "", width, paint);
    });
  const tables: string[][] = [];
  do {
    let count = rest.length;
    while (count > 1 && !fits([...names, ...rest.slice(0, count)], longestName)) count -= 1;
    tables.push(layOut([...names, ...rest.splice(0, count)], longestName));
  } while (rest.length > 0);
  return tables.flatMap((lines) =>
    lines.map((line, index) => {
      const row = index - (lines.length - rows.length);
      const tone = row < 0 ? "muted" : rows[row]?.tone;
      return tone ? paint(line, STYLES[tone]) : line;
    }),
  );
}

/** The middle is cut, since the end of a name tells replicas and containers apart. */
function shorten(name: string, length: number): string {
  const half = Math.floor((length - 1) / 2);
  return name.length <= length ? name : `${name.slice(0, half)}…${name.slice(-half)}`;
}
