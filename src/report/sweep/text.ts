import type { SweepResult } from "../../analysis/sweep/sweep-result.ts";
import { type Blocks, quote } from "../document/document.ts";
import { toTerminal } from "../document/to-terminal.ts";
import type { Paint } from "../text.ts";
import { sweepBlocks } from "./document.ts";
import { describeSubject } from "./wording.ts";

export function renderSweep(result: SweepResult, width: number, paint: Paint): string {
  const { run, page } = result;
  const blocks: Blocks = [{ paragraph: quote(describeSubject(result)), tone: "strong" }, ...sweepBlocks(result)];
  // A path is not wrapped, so that it can be copied.
  const paths = [...(run ? [`Run folder: ${run.directory}`] : []), ...(page ? [`Page: ${page}`] : [])];
  const ending = paths.length > 0 ? ["", ...paths.map((line) => paint(line))] : [];
  return [...toTerminal(blocks, width, paint), ...ending, ""].join("\n");
}
