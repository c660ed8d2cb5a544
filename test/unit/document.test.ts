import { expect, test } from "vitest";
import { quote, words } from "../../src/report/document/document.ts";
import { toHtml } from "../../src/report/document/to-html.ts";
import { toMarkdown } from "../../src/report/document/to-markdown.ts";
import { fitTable, toTerminal } from "../../src/report/document/to-terminal.ts";
import { html } from "../../src/report/html/markup.ts";
import { describeVerdict } from "../../src/report/summary/cell-facts.ts";
import { visible } from "../../src/util/text.ts";
import { EVICTION, HELD, SHORT, VIOLATED } from "../support/report-input.ts";

function withEveryBlock(name) {
  const text = words`a ${{ text: quote(name), tone: "strong", href: `#${name}` }}`;
  const blocks = [
    { paragraph: text },
    { notice: text, tone: "violated", items: [{ text, isVerbatim: true }] },
    { list: [{ text, children: [{ text }] }] },
    { table: { columns: [{ title: name, isQuoted: true }], rows: [{ cells: [text] }] } },
  ];
  return [{ heading: text, blocks: [{ summary: text, blocks }, { cards: [blocks] }] }];
}

test("a user's text stays text in every block and every writer", () => {
  const blocks = withEveryBlock('"><img>\u001b[2J|@team');
  expect(toTerminal(blocks, 80, visible).join("\n")).not.toContain("\u001b");
  expect(html`${toHtml(blocks)}`.source).not.toContain("<img");
  expect(toMarkdown("", blocks, "")).not.toMatch(/<img|@team|\[2J/);
});

test("a table that is too wide drops columns, shortens names, splits, and at last becomes a list", () => {
  const name = "n".repeat(40);
  const fit = (width, first = {}, second = {}) => {
    const columns = [{ title: "name", ...first }, { title: "one", ...second }, { title: "two" }];
    const lines = fitTable({ columns, rows: [{ cells: [name, 1111, 2222] }] }, width, visible);
    expect(lines.filter(({ length }) => length > width)).toEqual([]);
    return lines.map((line) => line.replace(name, "NAME").replace(/n+…n+/, "SHORT").replace(/ +/g, " "));
  };
  expect(fit(52)).toEqual(["name one two", "NAME 1111 2222"]);
  expect(fit(50, {}, { isOptional: true })).toEqual(["name two", "NAME 2222"]);
  expect(fit(50, { shortens: 1 })).toEqual(["name one two", "SHORT 1111 2222"]);
  expect(fit(50)).toEqual(["name one", "NAME 1111", "name two", "NAME 2222"]);
  expect(fit(44)).toEqual(["NAME:", " one 1111, two 2222"]);
});

test("a verdict names the victim and the rule, and with no valid trial gives only the reason", () => {
  for (const [cell, victim] of [
    [HELD, "job/executor"],
    [VIOLATED, "job/orchestrator"],
  ]) {
    expect(describeVerdict(cell).replace(cell.plan.rule, "RULE")).toMatch(new RegExp(`RULE.*${victim}`));
  }
  expect(describeVerdict(EVICTION)).not.toContain("kernel");
  expect(describeVerdict(SHORT)).toBe(SHORT.reason);
});
