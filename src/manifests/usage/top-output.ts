import { stripVTControlCharacters } from "node:util";
import { fieldAt, refusal } from "../../input/field.ts";
import { parseBytes, parseMillicores } from "../../util/quantity.ts";
import type { UsageRow } from "./usage-row.ts";

const COLUMNS = ["NAMESPACE", "POD", "NAME", "CPU(cores)", "MEMORY(bytes)"];
const COMMAND = "kubectl top pod --containers";
/** The rule and the totals that `--sum` adds, a blank line, or what surrounds a paste. */
const NO_ROW = /^(_[_\s]*|\d+m\s+\d+Mi(\s+\d+Mi)?|```\w*|#.*|([$%>] )?kubectl .*|)$/;

/** A wrong line is never quoted, since the wrong file may hold secrets. */
export function parseTopOutput(text: string, file: string): UsageRow[] {
  const rows: UsageRow[] = [];
  const mistakes: string[] = [];
  let header: string[] | undefined;
  const lines = stripVTControlCharacters(text)
    .trimEnd()
    .split(/\r\n?|\n/);
  for (const [index, line] of lines.entries()) {
    if (NO_ROW.test(line.trim())) continue;
    const place = `${file}:${index + 1}`;
    const cells = line.trim().split(/\s+/);
    if (cells.includes("MEMORY(bytes)")) {
      if (!cells.includes("POD")) throw refusal([`${place}: this has no containers; use ${COMMAND}`]);
      header = cells;
      continue;
    }
    const columns = header ?? COLUMNS.slice(cells.length === COLUMNS.length ? 0 : 1);
    const [namespace, pod, container, cpu = "", memory = ""] = COLUMNS.map((name) => cells[columns.indexOf(name)]);
    if (
      pod &&
      container &&
      cells.length === columns.length &&
      /^\d{1,9}m?$/.test(cpu) &&
      /i$|^<unknown>$/.test(cells[columns.indexOf("SWAP(bytes)")] ?? memory) &&
      /^\d{1,9}[KM]i$|^\d{1,6}Gi$|^\d{1,3}Ti$/.test(memory)
    )
      rows.push({
        namespace,
        pod,
        container,
        field: fieldAt(place, memory, [`${pod}/${container}`]),
        figures: { workingSet: parseBytes(memory), cpuMillicores: parseMillicores(cpu) },
      });
    else if (index === lines.length - 1 && (header || rows.length > 0))
      mistakes.push(`${place}: the output may be cut short, since its last line is not a whole line of ${COMMAND}`);
    else mistakes.push(`${place}: this is not a line of ${COMMAND}, such as "web app 5m 120Mi"`);
  }
  if (mistakes.length > 0) throw refusal(mistakes);
  return rows;
}
