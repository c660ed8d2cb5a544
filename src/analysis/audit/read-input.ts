import type { Diagnostics } from "../../input/diagnostics.ts";
import { STANDARD_INPUT } from "../../input/text-file.ts";
import { type ClusterState, readClusterState } from "../../manifests/cluster-state.ts";
import { readUsageOption } from "../../manifests/usage/usage-option.ts";
import { InputError } from "../../util/errors.ts";
import type { Context } from "../../util/progress.ts";

export interface InputOptions {
  manifests?: string[];
  usage?: string[];
  processes?: number;
}

export async function readAuditInput(
  options: InputOptions,
  diagnostics: Diagnostics,
  context: Context,
): Promise<{ source: string; state: ClusterState }> {
  const { manifests = [], usage: usageValues = [], processes } = options;
  if (manifests.includes(STANDARD_INPUT) && usageValues.includes(STANDARD_INPUT))
    throw new InputError("--manifests and --usage cannot both read standard input");
  const state = await context.progress.step("Read the manifests", async () =>
    readClusterState({ paths: manifests, usage: await readUsageOption(usageValues, processes) }, diagnostics),
  );
  return { source: manifests.join(", "), state };
}
