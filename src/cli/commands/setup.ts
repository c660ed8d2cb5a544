import { chooseCluster } from "../../cluster/choose-cluster.ts";
import { cacheDirectory, commandLine } from "../../host/paths.ts";
import { interruptibleContext } from "../interruption.ts";

export async function setup(options: { cluster?: string }): Promise<void> {
  const context = interruptibleContext();
  const cluster = await chooseCluster(options, context);
  await cluster.setUp(context);
  context.progress.say(`The ${cluster.name} cluster is ready, with its parts in ${cacheDirectory()}.`);
  context.progress.say(
    `Next: ${commandLine(...(options.cluster ? ["--cluster", options.cluster] : []), "--formula", "proposed")}`,
  );
}
