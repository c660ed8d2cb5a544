import { findShipped } from "../input/shipped.ts";
import type { Context } from "../progress.ts";
import type { Cluster } from "./cluster.ts";
import { readClusterFile } from "./cluster-file.ts";
import { UnfitEngineError } from "./kind/engine.ts";
import { findFitEngine, kindCluster } from "./kind/kind-cluster.ts";
import { vmCluster } from "./vm/vm-cluster.ts";

/** Takes a shipped name or a file. */
export async function openCluster(choice: string): Promise<Cluster> {
  const { name, path } = findShipped("cluster", choice);
  const settings = await readClusterFile(path);
  return settings.type === "vm" ? vmCluster(name, settings) : kindCluster(name, settings);
}

/** Opens the user's choice, else kind where a fit engine answers, else vm, and says which. */
export async function chooseCluster(choice: string | undefined, { progress, signal }: Context): Promise<Cluster> {
  const [chosen, reason] = choice === undefined ? await findDefault(signal) : [choice];
  const cluster = await openCluster(chosen);
  progress.say(`Cluster: ${cluster.name}${reason ? `, because ${reason}` : ""}`);
  return cluster;
}

async function findDefault(signal: AbortSignal): Promise<[name: string, reason: string]> {
  const settings = await readClusterFile(findShipped("cluster", "kind").path);
  if (settings.type !== "kind") return ["vm", "the shipped kind cluster has been changed"];
  try {
    return ["kind", `a Docker engine answers at ${(await findFitEngine(settings, signal)).endpoint}`];
  } catch (error) {
    if (!(error instanceof UnfitEngineError)) throw error;
    return ["vm", error.state.replace(/ \(.*/, "")];
  }
}
