import { fieldAt } from "../../input/field.ts";
import { InputError, MachineError } from "../../util/errors.ts";
import type { Context } from "../../util/progress.ts";
import { listSome } from "../../util/spelling.ts";
import { plural } from "../../util/text.ts";
import { rowsOf, type Sample, seriesIn } from "../usage/prometheus.ts";
import type { UsageFile } from "../usage/usage-file.ts";
import { HttpClient } from "./http-client.ts";
import { chooseQueries, DEFAULT_WINDOW, type Query, type QueryOptions } from "./prometheus-queries.ts";
import { readPrometheusServer, type ServerOptions } from "./prometheus-server.ts";
import { jsonOf, quote } from "./replies.ts";

export interface PrometheusOptions extends ServerOptions, QueryOptions {}

/** Prometheus itself gives up after 120 s by default, and says why. */
const QUERY_SECONDS = 130;

/** Each container's peaks over the window. The queries go one at a time, since each may load a week of samples. */
export async function queryPrometheus(options: PrometheusOptions, { progress, signal }: Context): Promise<UsageFile> {
  const queries = chooseQueries(options);
  await using client = await HttpClient.open(await readPrometheusServer(options), signal);
  const { name } = client.server;
  const window = options.window ?? DEFAULT_WINDOW;
  const warnings = new Set<string>();
  const rows = await progress
    .step(`Query ${name}`, async (step) => {
      const answers: Sample[][] = [];
      for (const query of queries) {
        step.update(query.figure);
        answers.push(await readSamples(client, query, warnings));
      }
      const samples = answers.flat();
      requireOneCluster(samples, name);
      const found = rowsOf(samples);
      if (found.length === 0)
        throw new InputError(
          `${name}: it has no series of any container in the last ${window}. Check that it scrapes the kubelets' /metrics/cadvisor, and any selector, query or tenant header`,
        );
      step.conclude(plural(found.length, "container"));
      return found;
    })
    // A warning may be the reason for a failure.
    .finally(() => {
      for (const warning of warnings) progress.say(`warning: ${name}: ${warning}`);
    });

  const has = (figure: Query["figure"]): boolean => rows.some(({ figures }) => figures[figure] !== undefined);
  const missing = queries.map(({ figure }) => figure).filter((figure) => !has(figure));
  if (missing.length > 0)
    progress.say(`warning: ${name}: it has no series for ${missing.join(", ")}. Its scrapes may drop those metrics`);
  if (has("rss") && (has("mappedFile") || has("swap")))
    progress.say("RSS, mapped files and swap may have peaked at different times, so their sum is an upper bound");
  return { file: name, rows };
}

async function readSamples(client: HttpClient, { figure, promql }: Query, warnings: Set<string>): Promise<Sample[]> {
  const { name } = client.server;
  const subject = `the peaks of ${figure}`;
  const reply = await client.get({
    path: "/api/v1/query",
    parameters: { query: promql },
    subject,
    seconds: QUERY_SECONDS,
  });
  const answer = fieldAt(`${name}: ${figure}`, jsonOf(reply, subject, client));
  if (answer.at("status").value !== "success") {
    const reason = quote(String(answer.at("error").value ?? "it is not the answer to a query"), client);
    throw new MachineError(`${name}: the reply with ${subject} is of no use: ${reason}`);
  }
  for (const { value } of answer.at("warnings").items()) warnings.add(quote(String(value), client));
  if (answer.at("isPartial").value === true) warnings.add("its answer is partial");

  const hasSeries = ["vector", "matrix"].includes(String(answer.at("data", "resultType").value));
  const samples = hasSeries ? seriesIn(answer).map((series) => ({ ...series, figure })) : [];
  if (!hasSeries || (samples.length > 0 && rowsOf(samples).length === 0))
    throw new InputError(`${name}: the query for ${figure} must give amounts with namespace, pod and container labels`);
  return samples;
}

/** Pods of two clusters may share a name, and one would get the other's peak. */
function requireOneCluster(samples: readonly Sample[], name: string): void {
  const clusters = [...new Set(samples.flatMap(({ labels }) => labels.cluster ?? []))].sort();
  if (clusters.length > 1)
    throw new InputError(
      `${name}: it has series of the clusters ${listSome(clusters)}. Choose one, as with --prometheus-selector 'cluster="${clusters[0]}"'`,
    );
}
