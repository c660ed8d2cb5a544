import { openCluster } from "../../cluster/cluster-file.ts";
import { cacheDirectory, commandLine } from "../../host/paths.ts";
import { interruptibleContext } from "../interruption.ts";

export async function setup(options: { cluster?: string }): Promise<void> {
  const context = interruptibleContext();
  const cluster = await openCluster(options.cluster ?? "vm");
  await cluster.setUp(context);
  context.progress.say(`The ${cluster.name} cluster is ready, with its parts in ${cacheDirectory()}.`);
  context.progress.say(
    `Next: ${commandLine(...(options.cluster ? ["--cluster", options.cluster] : []), "--formula", "proposed")}`,
  );
}
