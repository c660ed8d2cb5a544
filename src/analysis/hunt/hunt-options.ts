import { commandName } from "../../host/paths.ts";
import { InputError, requireWholeNumber } from "../../util/errors.ts";
import { GiB } from "../../util/quantity.ts";
import { type Filling, shapesOf } from "./full-nodes/population-node.ts";
import { SMALLEST_SAMPLE_PROCESS_BYTES } from "./sample.ts";

export interface HuntOptions {
  formula?: string[];
  seed?: number;
  /** How many small workloads to generate. */
  samples?: number;
  /** How many full nodes to generate. */
  nodes?: number;
  /** In percent: how much of each node is in use at least, before the runaway grows. */
  fullness?: number;
  /** In bytes. Each size is one shape of runaway. */
  workerSize?: number[];
  /** A dump of a cluster, in place of generated nodes. */
  manifests?: string[];
  usage?: string[];
  processes?: number;
  /** Names of the dump's nodes. Default: all. */
  node?: string[];
  /** A minor version, in place of each Node's `kubeletVersion`. */
  kubernetes?: string;
  /** A new file for the first formula's counterexample. */
  write?: string;
  /** True runs the counterexamples on a real kernel. A number runs that many full nodes instead. */
  confirm?: boolean | number;
  untilRunawayDies?: number;
  cluster?: string;
  out?: string;
  jobs?: number;
}

export type HuntSizes = Required<Pick<HuntOptions, "seed" | "samples" | "nodes">> & { filling: Filling };

export const LARGEST_SEED = 2 ** 32 - 1;
const MOST_SAMPLES = 10_000_000;
const MOST_NODES = 100_000;
const MOST_CONFIRMED_NODES = 2000;
const MOST_FULLNESS = 95;
const MOST_WORKER_SIZES = 8;

/** Refuses options that are out of range or would have no effect, and fills in the defaults. */
export function checkHuntOptions(options: HuntOptions): HuntSizes {
  const { confirm, untilRunawayDies, cluster, out, jobs, seed = 1, samples = 200_000, nodes = 2000 } = options;
  requireWholeNumber("--seed", seed, 0, LARGEST_SEED);
  requireWholeNumber("--samples", samples, 1, MOST_SAMPLES);
  requireWholeNumber("--nodes", nodes, 1, MOST_NODES);
  const { fullness = 0, workerSize } = options;
  requireWholeNumber("--fullness", fullness, 0, MOST_FULLNESS);
  if (workerSize?.some((bytes) => !(bytes >= SMALLEST_SAMPLE_PROCESS_BYTES && bytes <= 64 * GiB)))
    throw new InputError("--worker-size: it must be from 4Mi to 64Gi");
  if ((workerSize?.length ?? 0) > MOST_WORKER_SIZES)
    throw new InputError(`--worker-size: give at most ${MOST_WORKER_SIZES} sizes`);
  if (typeof confirm === "number") {
    requireWholeNumber("--confirm", confirm, 1, MOST_CONFIRMED_NODES);
    requireWholeNumber("--until-runaway-dies", untilRunawayDies ?? 0, 0, confirm);
  } else if (untilRunawayDies !== undefined) throw new InputError("--until-runaway-dies needs --confirm N");
  if (!confirm && (cluster ?? out ?? jobs) !== undefined)
    throw new InputError("--cluster, --jobs and --out need --confirm");

  if (!options.manifests?.length) {
    if ((options.usage ?? options.processes ?? options.node) !== undefined)
      throw new InputError("--usage, --processes and --node need --manifests");
    if (options.kubernetes !== undefined) throw new InputError("--kubernetes needs --manifests");
  } else if (options.nodes !== undefined) {
    throw new InputError(
      "--nodes sets how many nodes to generate, but with --manifests none are generated. Choose your nodes with --node",
    );
  } else if (typeof confirm === "number") {
    throw new InputError(
      `--confirm N runs only generated nodes. To run the nodes in --manifests, use ${commandName()} audit --confirm`,
    );
  }
  return { seed, samples, nodes, filling: { shapes: shapesOf(workerSize), fullness: fullness / 100 } };
}
