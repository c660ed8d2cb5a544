import { inWholeLines } from "../../util/decode.ts";

/** An escaped line end, or the comma between two entries of a JSON array, other than two pods. */
const RECORD_END = /\\n|(?<=[}\]]), ?(?=[{[])(?!\{[\\"]{1,16}name)|(?<="), ?(?="(?:\[|[A-Z][a-z]{2} [ \d]\d ))/g;
const ESCAPE = /\\{1,8}(?:u([0-9a-fA-F]{4})|([rt/"])|(?=n))/g;
const UNESCAPED: Record<string, string> = { r: "", t: " ", "/": "/", '"': '"' };

/** The lines of a log that an export put on one line, without JSON's escapes. An export may wrap another. */
export function splitExport(line: string): string[] {
  return line
    .replace(ESCAPE, (_, code?: string, letter?: string) =>
      code ? String.fromCharCode(Number.parseInt(code, 16)) : (UNESCAPED[letter ?? ""] ?? "\\"),
    )
    .split(RECORD_END);
}

/** The same text in blocks that end with a line. A very long line comes in parts that end with one of its records. */
export async function* inWholeRecords(chunks: AsyncIterable<string>): AsyncGenerator<string> {
  let unfinished = "";
  for await (const part of inWholeLines(chunks)) {
    const text = unfinished + part;
    const lastLineStart = Math.max(text.lastIndexOf("\n"), text.lastIndexOf("\r")) + 1;
    const isLong = text.length - lastLineStart > LONGEST_RECORD;
    const tailStart = text.length - LONGEST_RECORD;
    const last = isLong ? [...text.slice(tailStart).matchAll(RECORD_END)].at(-1) : undefined;
    const end = last ? tailStart + last.index + last[0].length : text.length;
    yield text.slice(0, end);
    unfinished = text.slice(end);
  }
  if (unfinished) yield unfinished;
}

const LONGEST_RECORD = 16_384;
