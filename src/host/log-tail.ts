const LONGEST_LINE = 400;

/** The end of a log, indented to sit under an error message. */
export function lastLines(log: string, count = 15): string {
  return log
    .split(/\r?\n/)
    .filter((line) => line.trim() !== "")
    .slice(-count)
    .map((line) => `  | ${line.slice(0, LONGEST_LINE).replaceAll("\t", "  ")}`)
    .join("\n");
}
