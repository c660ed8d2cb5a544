import { z } from "zod";
import type { Say } from "../input/diagnostics.ts";
import { fieldAt } from "../input/field.ts";
import { listShipped } from "../input/shipped.ts";
import { chooseKubernetesVersions } from "../kubernetes/kubelet-version.ts";
import { readUsageOption, requireOneReaderOfInput } from "../manifests/usage/usage-option.ts";
import { InputError } from "../util/errors.ts";
import { loadManifests, loadWorkloadWith } from "./load-workload.ts";
import { onVersions, PRESSURES, type Pressure, type Workload } from "./workload.ts";
import type { Overrides } from "./workload-on-node.ts";

export interface WorkloadOptions {
  all?: boolean;
  manifests?: string[];
  node?: string;
  usage?: string[];
  processes?: number;
  nodeMemory?: number;
  pressure?: Pressure;
  kubernetesVersion?: string;
}

const DEFAULT_WORKLOAD = "orchestrator-executor";

/** `say` gets the warnings, and the counts of what was passed over. */
export async function loadWorkloads(
  choices: string[],
  options: WorkloadOptions,
  say: (message: string) => void,
): Promise<Workload[]> {
  const { all, manifests = [], node, usage = [], nodeMemory, kubernetesVersion } = options;
  if (all && choices.length > 0) throw new InputError("give --all or workloads, not both");
  if (manifests.length > 0 && (all || choices.length > 1))
    throw new InputError(
      "--manifests goes with one workload at most; each file of manifests needs its own --manifests",
    );
  requireOneReaderOfInput(manifests, usage);

  const pressure = fieldAt("--pressure", options.pressure, ["pressure"]).parse(z.enum(PRESSURES).optional());
  const overrides: Overrides = {
    node,
    nodeMemory,
    pressure,
    kubernetesVersion,
    usage: await readUsageOption(usage, options.processes),
  };
  if (manifests.length > 0 && choices.length === 0) return [await loadManifests(manifests, overrides, say)];

  const fallback = all ? listShipped("workload").map(({ name }) => name) : [DEFAULT_WORKLOAD];
  const workloads: Workload[] = [];
  for (const choice of new Set(choices.length > 0 ? choices : fallback))
    workloads.push(await loadWorkloadWith(choice, overrides, say, manifests));
  return workloads;
}

export interface MatrixOptions extends Omit<WorkloadOptions, "nodeMemory" | "kubernetesVersion"> {
  nodeMemory?: number[];
  kubernetes?: string[];
}

/** Each workload at each size, on each version of Kubernetes. */
export async function loadMatrix(choices: string[], options: MatrixOptions, say: Say): Promise<Workload[]> {
  const sizes = [...new Set(options.nodeMemory)];
  const versions = chooseKubernetesVersions(options.kubernetes);
  // The workloads are read at the largest size, so that a size that is too small for a workload skips only that cell.
  // They are read as the newest kubelet sees them, since it ignores the fewest fields.
  const newest = versions.toSorted((a, b) => a.localeCompare(b, "en", { numeric: true })).at(-1);
  const widest = { nodeMemory: sizes.toSorted((a, b) => b - a)[0], kubernetesVersion: newest };
  const workloads = await loadWorkloads(choices, { ...options, ...widest }, say);
  return workloads
    .flatMap((workload) =>
      sizes.length > 1 ? sizes.map((nodeMemoryBytes) => ({ ...workload, nodeMemoryBytes })) : workload,
    )
    .flatMap((workload) => onVersions(workload, versions));
}
