import { roundDown } from "../../util/numbers.ts";
import { formatBytes, GiB, MiB, TiB } from "../../util/quantity.ts";
import { seededRandom } from "../../util/random.ts";
import { fitsNode, type Sample, type SampleContainer, SMALLEST_SAMPLE_PROCESS_BYTES } from "./sample.ts";

// Every published rate depends on the figures in this file. docs/hunt.md states them, and must change with them.

type Random = () => number;

export interface NodeBand {
  name: string;
  fromBytes: number;
  toBytes: number;
}

export interface WorkloadKind {
  name: string;
  /** The chance that a container's size is a share of its node, and not that of an ordinary service. */
  largeShare: number;
  /** The chance that a container runs several processes. */
  forkingShare: number;
}

export interface DrawnSample extends Sample {
  band: NodeBand;
  kind: WorkloadKind;
}

export const NODE_BANDS: readonly NodeBand[] = [4 * GiB, 16 * GiB, 64 * GiB, 256 * GiB, TiB].map((fromBytes) => ({
  name: `${formatBytes(fromBytes)} to ${formatBytes(4 * fromBytes)}`,
  fromBytes,
  toBytes: 4 * fromBytes,
}));

export const WORKLOAD_KINDS: readonly WorkloadKind[] = Object.entries({ small: 0, mixed: 0.5, large: 1 }).flatMap(
  ([size, largeShare]) => [
    { name: `${size}, single-process`, largeShare, forkingShare: 0 },
    { name: `${size}, multi-process`, largeShare, forkingShare: 0.5 },
  ],
);

const FEWEST_CONTAINERS = 2;
const MOST_CONTAINERS = 8;
const SMALL_BYTES = [16 * MiB, 2 * GiB] as const;
const LARGE_SHARE_OF_NODE = [1 / 128, 1 / 2] as const;
const BEST_EFFORT_SHARE = 0.1;
const GUARANTEED_SHARE = 0.15;
const LARGEST_LIMIT_RATIO = 16;
const BURSTING_SHARE = 0.5;
const LARGEST_BURST_RATIO = 8;
const SMALLEST_USED_SHARE = 0.25;
const MOST_PROCESSES = 32;

/**
 * Generates workloads that fit their nodes. They do not depend on the formula, so a seed gives every formula the same
 * workloads.
 */
export function* drawPopulation(seed: number, count: number): Generator<DrawnSample> {
  const random = seededRandom(seed);
  for (let drawn = 0; drawn < count; drawn += 1) yield drawSample(random);
}

function drawSample(random: Random): DrawnSample {
  const band = pick(random, NODE_BANDS);
  const kind = pick(random, WORKLOAD_KINDS);
  // Node sizes are not only powers of two, because a formula that counts bits changes its value exactly at those.
  const nodeMemoryBytes = roundDown(logUniform(random, band.fromBytes, band.toBytes), MiB);
  // If the containers do not fit, only they are drawn again. Drawing the node again would make small nodes rarer.
  for (;;) {
    const count = FEWEST_CONTAINERS + Math.floor(random() * (MOST_CONTAINERS - FEWEST_CONTAINERS + 1));
    const containers: SampleContainer[] = [];
    while (containers.length < count) containers.push(drawContainer(random, kind, nodeMemoryBytes));
    const sample = { band, kind, nodeMemoryBytes, containers };
    if (fitsNode(sample)) return sample;
  }
}

function drawContainer(random: Random, kind: WorkloadKind, nodeMemoryBytes: number): SampleContainer {
  const isLarge = random() < kind.largeShare;
  const sizeBytes = roundDown(
    isLarge ? nodeMemoryBytes * logUniform(random, ...LARGE_SHARE_OF_NODE) : logUniform(random, ...SMALL_BYTES),
    MiB,
  );
  const classDraw = random();
  const qos =
    classDraw < BEST_EFFORT_SHARE
      ? "BestEffort"
      : classDraw < BEST_EFFORT_SHARE + GUARANTEED_SHARE
        ? "Guaranteed"
        : "Burstable";
  const limitBytes = qos === "Burstable" ? drawLimit(random, sizeBytes) : qos === "Guaranteed" ? sizeBytes : null;
  const usageBytes = drawUsage(random, sizeBytes, limitBytes);
  const wantedProcesses = random() < kind.forkingShare ? logUniform(random, 2, MOST_PROCESSES + 1) : 1;
  const processes = Math.floor(Math.min(wantedProcesses, usageBytes / SMALLEST_SAMPLE_PROCESS_BYTES));
  return { qos, requestBytes: qos === "BestEffort" ? 0 : sizeBytes, limitBytes, usageBytes, processes };
}

function drawLimit(random: Random, requestBytes: number): number | null {
  const draw = random();
  if (draw < 1 / 3) return null;
  return draw < 2 / 3 ? requestBytes : roundDown(requestBytes * logUniform(random, 1, LARGEST_LIMIT_RATIO), MiB);
}

function drawUsage(random: Random, sizeBytes: number, limitBytes: number | null): number {
  const mostRatio = Math.min(LARGEST_BURST_RATIO, (limitBytes ?? Number.POSITIVE_INFINITY) / sizeBytes);
  const ratio =
    mostRatio > 1 && random() < BURSTING_SHARE
      ? logUniform(random, 1, mostRatio)
      : SMALLEST_USED_SHARE + random() * (1 - SMALLEST_USED_SHARE);
  return roundDown(sizeBytes * ratio, MiB);
}

function logUniform(random: Random, from: number, to: number): number {
  return from * Math.exp(random() * Math.log(to / from));
}

function pick<Choice>(random: Random, choices: readonly Choice[]): Choice {
  return choices[Math.floor(random() * choices.length)] as Choice;
}
