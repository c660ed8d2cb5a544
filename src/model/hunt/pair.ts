import type { Formula } from "../formulas/formula.ts";
import { MiB } from "../quantity.ts";
import { judgeSketch } from "./judge.ts";
import {
  fitsNode,
  isWithinRequest,
  type Sketch,
  type SketchedContainer,
  SMALLEST_SKETCHED_PROCESS_BYTES,
} from "./sketch.ts";

/** Any inversion has one in it: the victim outranks every container, so the others can go. */
export interface Pair {
  nodeMemoryBytes: number;
  within: SketchedContainer;
  above: SketchedContainer;
}

const LEAST_MARGIN_BYTES = 16 * MiB;
/** Aliasing takes away a process's page tables, which are 0.2% of it. */
const LEAST_MARGIN_SHARE_OF_USAGE = 0.01;
const MOST_USED_SHARE = 0.8;
const LEAST_BURST_RATIO = 1.5;

export function sketchOf({ nodeMemoryBytes, within, above }: Pair): Sketch {
  return { nodeMemoryBytes, containers: [within, above] };
}

export function listPairs({ nodeMemoryBytes, containers }: Sketch): Pair[] {
  const aboves = containers.filter((container) => !isWithinRequest(container));
  return containers
    .filter(isWithinRequest)
    .flatMap((within) => aboves.map((above) => ({ nodeMemoryBytes, within, above })));
}

/** An inversion that nobody could put down to a rounding, or to a container at the edge of its request or limit. */
export function isClearInversion(pair: Pair, formula: Formula): boolean {
  const { within, above } = pair;
  const sketch = sketchOf(pair);
  if (within.usageBytes > MOST_USED_SHARE * within.requestBytes) return false;
  if (above.usageBytes < LEAST_BURST_RATIO * above.requestBytes) return false;
  if (!sketch.containers.every(isSound) || !fitsNode(sketch)) return false;
  return (
    judgeSketch(sketch, formula).request.marginBytes >=
    Math.max(LEAST_MARGIN_BYTES, LEAST_MARGIN_SHARE_OF_USAGE * (within.usageBytes + above.usageBytes))
  );
}

function isSound({ requestBytes, limitBytes, usageBytes, processes }: SketchedContainer): boolean {
  if (usageBytes < processes * SMALLEST_SKETCHED_PROCESS_BYTES) return false;
  return limitBytes === null || (requestBytes <= limitBytes && usageBytes <= MOST_USED_SHARE * limitBytes);
}
