import type { Formula } from "../../kubernetes/formulas/formula.ts";
import { sum } from "../../util/numbers.ts";
import { GiB, MiB } from "../../util/quantity.ts";
import { isClearInversion, type Pair } from "./pair.ts";
import type { SampleContainer } from "./sample.ts";

/** One search for a simpler pair can get stuck, so this many searches start from different pairs. */
const DESCENTS = 24;
/** 4Gi, 8Gi and so on to 4Ti. */
const ROUND_NODES = Array.from({ length: 11 }, (_, doublings) => 4 * GiB * 2 ** doublings);
/** 16Mi, 24Mi, 32Mi, 48Mi and so on to 3Ti. */
const ROUND_SIZES = Array.from({ length: 18 }, (_, doublings) => 2 ** doublings * MiB).flatMap((unit) => [
  16 * unit,
  24 * unit,
]);

/** The simplest clear inversion that small steps reach from these pairs. A simpler one may exist. */
export function shrink(pairs: readonly Pair[], formula: Formula): Pair | undefined {
  const starts = simplestFirst(pairs).slice(0, DESCENTS);
  return simplestFirst(starts.map((pair) => descend(pair, formula)))[0];
}

function descend(pair: Pair, formula: Formula): Pair {
  const cost = costOf(pair);
  const simpler = listNeighbours(pair).filter((next) => compareCosts(costOf(next), cost) < 0);
  const [next] = simplestFirst(simpler.filter((one) => isClearInversion(one, formula)));
  return next ? descend(next, formula) : pair;
}

function simplestFirst(pairs: readonly Pair[]): Pair[] {
  return pairs
    .map((pair) => ({ pair, cost: costOf(pair) }))
    .sort((a, b) => compareCosts(a.cost, b.cost))
    .map(({ pair }) => pair);
}

/**
 * Earlier entries of the cost matter more. A BestEffort container is avoided, since it would make the counterexample a
 * class inversion too.
 */
function costOf({ nodeMemoryBytes, within, above }: Pair): number[] {
  const sizes = [...sizesOf(within), ...sizesOf(above)].filter((bytes) => bytes > 0);
  return [
    Number(above.qos === "BestEffort"),
    within.processes + above.processes,
    sizes.filter((bytes) => !ROUND_SIZES.includes(bytes)).length + Number(!ROUND_NODES.includes(nodeMemoryBytes)),
    nodeMemoryBytes,
    within.usageBytes + above.usageBytes,
    sum(sizes),
  ];
}

function sizesOf({ requestBytes, limitBytes, usageBytes }: SampleContainer): number[] {
  return [requestBytes, limitBytes ?? 0, usageBytes];
}

function compareCosts(a: readonly number[], b: readonly number[]): number {
  return a.map((value, index) => value - (b[index] ?? 0)).find((difference) => difference !== 0) ?? 0;
}

function listNeighbours(pair: Pair): Pair[] {
  const { within, above } = pair;
  return [
    ...listVariants(within).map((variant) => ({ ...pair, within: variant })),
    ...listVariants(above).map((variant) => ({ ...pair, above: variant })),
    ...ROUND_NODES.flatMap((nodeMemoryBytes) => {
      const factor = nodeMemoryBytes / pair.nodeMemoryBytes;
      return [
        { nodeMemoryBytes, within, above },
        { nodeMemoryBytes, within: scale(within, factor), above: scale(above, factor) },
      ];
    }),
    { ...pair, within: scale(within, 1 / 2), above: scale(above, 1 / 2) },
  ];
}

function listVariants(container: SampleContainer): SampleContainer[] {
  const resized = (size: keyof SampleContainer): SampleContainer[] =>
    ROUND_SIZES.map((bytes) => ({ ...container, [size]: bytes }));
  return [
    ...Array.from({ length: container.processes - 1 }, (_, index) => ({ ...container, processes: index + 1 })),
    ...resized("usageBytes"),
    scale(container, 1 / 2),
    // In the other classes, a change of request or limit would be a change of class.
    ...(container.qos === "Burstable"
      ? [...resized("requestBytes"), ...resized("limitBytes"), { ...container, limitBytes: null }]
      : []),
  ];
}

function scale(container: SampleContainer, factor: number): SampleContainer {
  const { requestBytes, limitBytes, usageBytes } = container;
  const scaled = (bytes: number): number =>
    ROUND_SIZES.reduce((best, size) =>
      Math.abs(size - bytes * factor) < Math.abs(best - bytes * factor) ? size : best,
    );
  return {
    ...container,
    requestBytes: requestBytes && scaled(requestBytes),
    limitBytes: limitBytes && scaled(limitBytes),
    usageBytes: scaled(usageBytes),
  };
}
