import { cacheDirectory, commandLine } from "../../host/paths.ts";
import { type ClusterOptions, chooseProvider } from "../../provider/choose-provider.ts";
import { interruptibleContext } from "../interruption.ts";

export async function setup(options: ClusterOptions): Promise<void> {
  const context = interruptibleContext();
  const provider = await chooseProvider(options, context);
  await provider.setUp(context);
  context.progress.say(`The ${provider.name} cluster is ready, with its parts in ${cacheDirectory()}.`);
  context.progress.say(
    `Next: ${commandLine(...(options.cluster ? ["--cluster", options.cluster] : []), "--formula", "proposed")}`,
  );
}
