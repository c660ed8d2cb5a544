import type { Diagnostics } from "../../input/diagnostics.ts";
import { STANDARD_INPUT } from "../../input/text-file.ts";
import type { PrometheusOptions } from "../../live/prometheus.ts";
import type { LiveOptions } from "../../live/read-cluster.ts";
import { type ClusterState, readClusterState } from "../../manifests/cluster-state.ts";
import type { UsageFile } from "../../manifests/usage/usage-file.ts";
import { readUsageOption, requireOneReaderOfInput } from "../../manifests/usage/usage-option.ts";
import { InputError } from "../../util/errors.ts";
import type { Context } from "../../util/progress.ts";

export interface InputOptions extends LiveOptions, Partial<PrometheusOptions> {
  manifests?: string[];
  usage?: string[];
  processes?: number;
}

/** A cluster is read where there are no manifests, or one is named beside them. `node` narrows what is read of it. */
export async function readAuditInput(
  options: InputOptions,
  diagnostics: Diagnostics,
  context: Context,
): Promise<{ source: string; state: ClusterState }> {
  const { manifests = [], usage: usageValues = [], processes, kubeconfig } = options;
  requireOneReaderOfInput(manifests, usageValues);
  const usage = await readUsageOption(usageValues, processes, context.signal);
  const withTables = usage.files.length === 0;
  usage.files.push(...(await readPrometheus(options, context)));

  // The Kubernetes client is slow to load.
  const live =
    manifests.length === 0 || (options.context ?? kubeconfig) !== undefined
      ? await (await import("../../live/read-cluster.ts")).readLiveCluster(
          { ...options, withTables, withMetrics: usage.files.length === 0 },
          context,
        )
      : undefined;
  usage.files.push(...(live?.usage ?? []));
  const state = await context.progress.step("Read the pods", () =>
    readClusterState({ paths: manifests, live: live?.objects, usage, signal: context.signal }, diagnostics),
  );
  const files = manifests.map((path) => (path === STANDARD_INPUT ? "standard input" : path));
  return { source: [...(live ? [live.source] : []), ...files].join(", "), state };
}

async function readPrometheus(options: InputOptions, context: Context): Promise<UsageFile[]> {
  const { prometheus, window, prometheusTokenFile, prometheusHeader, prometheusQuery, prometheusSelector } = options;
  if (prometheus !== undefined)
    return [await (await import("../../live/prometheus.ts")).queryPrometheus({ ...options, prometheus }, context)];
  if ((window ?? prometheusTokenFile ?? prometheusHeader ?? prometheusQuery ?? prometheusSelector) !== undefined)
    throw new InputError("--window and the options that start with --prometheus- need --prometheus URL");
  return [];
}
