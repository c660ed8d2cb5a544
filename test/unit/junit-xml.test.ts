import { parseXml } from "@rgrove/parse-xml";
import { describe, expect, test } from "vitest";
import { renderAuditJunit } from "../../src/report/audit/junit.ts";
import { renderJunit } from "../../src/report/junit.ts";
import { auditWithText } from "../support/audit-result.ts";
import { reportInput, VIOLATED } from "../support/report-input.ts";

const runWithText = (text) =>
  reportInput([{ ...VIOLATED, workload: text, formula: text, reason: text }], { oomlabVersion: text });

describe.each([
  ["junit.xml", (text) => renderJunit(runWithText(text))],
  ["audit.junit.xml", (text) => renderAuditJunit(auditWithText(text))],
])("%s", (_, render) => {
  test.each([
    ["a]]>b]]><c>", "a]]\\u{3e}b]]\\u{3e}<c>"],
    ["]]\uffff>]]\ufffe>", "]]\\u{ffff}>]]\\u{fffe}>"],
    ["a\0\x1b", "a\\u{0}\\u{1b}"],
    ["\udc00\udc00\ud800", "\\u{dc00}\\u{dc00}\\u{d800}"],
    ["<a b=\"c\">&d; '😀'", "<a b=\"c\">&d; '😀'"],
  ])("is well-formed with the name %j", (text, shown) => {
    expect(parseXml(render(text)).text).toContain(shown);
  });
});
