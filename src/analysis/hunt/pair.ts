import type { Formula } from "../../kubernetes/formulas/formula.ts";
import { MiB } from "../../util/quantity.ts";
import { judgeSample } from "./judge.ts";
import {
  fitsNode,
  isWithinRequest,
  type Sample,
  type SampleContainer,
  SMALLEST_SAMPLE_PROCESS_BYTES,
} from "./sample.ts";

/**
 * The two containers that make an inversion. Every inversion has such a pair: the victim outranks all containers, so
 * the others can be removed.
 */
export interface Pair {
  nodeMemoryBytes: number;
  within: SampleContainer;
  above: SampleContainer;
}

const LEAST_MARGIN_BYTES = 16 * MiB;
/** Aliasing takes away a process's page tables, which are 0.2% of it. */
const LEAST_MARGIN_SHARE_OF_USAGE = 0.01;
const MOST_USED_SHARE = 0.8;
const LEAST_BURST_RATIO = 1.5;

export function sampleOf({ nodeMemoryBytes, within, above }: Pair): Sample {
  return { nodeMemoryBytes, containers: [within, above] };
}

export function listPairs({ nodeMemoryBytes, containers }: Sample): Pair[] {
  const aboves = containers.filter((container) => !isWithinRequest(container));
  return containers
    .filter(isWithinRequest)
    .flatMap((within) => aboves.map((above) => ({ nodeMemoryBytes, within, above })));
}

/** True if the inversion cannot be blamed on rounding, or on a container that is right at its request or limit. */
export function isClearInversion(pair: Pair, formula: Formula): boolean {
  const { within, above } = pair;
  const sample = sampleOf(pair);
  if (within.usageBytes > MOST_USED_SHARE * within.requestBytes) return false;
  if (above.usageBytes < LEAST_BURST_RATIO * above.requestBytes) return false;
  if (!sample.containers.every(isSound) || !fitsNode(sample)) return false;
  return (
    judgeSample(sample, formula).request.marginBytes >=
    Math.max(LEAST_MARGIN_BYTES, LEAST_MARGIN_SHARE_OF_USAGE * (within.usageBytes + above.usageBytes))
  );
}

function isSound({ requestBytes, limitBytes, usageBytes, processes }: SampleContainer): boolean {
  if (usageBytes < processes * SMALLEST_SAMPLE_PROCESS_BYTES) return false;
  return limitBytes === null || (requestBytes <= limitBytes && usageBytes <= MOST_USED_SHARE * limitBytes);
}
