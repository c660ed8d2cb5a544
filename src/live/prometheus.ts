import { unescape as percentDecode } from "node:querystring";
import { fieldAt, valueAt } from "../input/field.ts";
import { readTextFile } from "../input/text-file.ts";
import {
  CLUSTER_LABELS,
  describePartialAnswer,
  METRICS,
  NODE_LABELS,
  PODS_CGROUP,
  SeriesCollector,
  usualQuantileOf,
} from "../manifests/usage/prometheus.ts";
import type { UsageFile } from "../manifests/usage/usage-file.ts";
import type { Figure, UsageRow } from "../manifests/usage/usage-row.ts";
import { InputError, MachineError } from "../util/errors.ts";
import type { Context } from "../util/progress.ts";
import { suggest } from "../util/spelling.ts";
import { plural } from "../util/text.ts";
import {
  basicAuthorization,
  describeUrl,
  HttpClient,
  jsonOf,
  parseServerUrl,
  quote,
  type Server,
} from "./http-client.ts";

export interface PrometheusOptions extends ServerOptions, QueryOptions {}

/** Prometheus itself gives up after 120 s by default, and says why. */
const QUERY_SECONDS = 130;

interface Query {
  figure: Figure;
  /** A user's own query gives both the peak and the usual value. `system` is the working set outside pods. */
  gives: "peak" | "usual" | "both" | "system";
  promql: string;
}

interface QueryOptions {
  window?: string;
  /** FIGURE=PROMQL, with $window and $selector, or FIGURE=off. */
  prometheusQuery?: string[];
  /** Extra label matchers, such as cluster="prod". */
  prometheusSelector?: string;
}

const DEFAULT_WINDOW = "7d";
const DURATION = /^(?=.*[1-9])(\d+y)?(\d+w)?(\d+d)?(\d+h)?(\d+m)?(\d+s)?$/;
const MATCHER = String.raw`\s*[a-zA-Z_]\w*\s*(?:=~|!~|!=|=)\s*(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')\s*`;
const MATCHERS = new RegExp(`^${MATCHER}(?:,${MATCHER})*$`);
/** The other series are sums for a pod or a node, and sandboxes. */
const CONTAINERS_ONLY = 'container!="",container!="POD"';
/** A scrape that does not honour labels moves the kubelet's own to `exported_`. */
const KEPT_LABELS = `${CLUSTER_LABELS.join(", ")}, namespace, pod, container, exported_namespace, exported_pod, exported_container`;

interface ServerOptions {
  /** The URL of the Prometheus server. */
  prometheus: string;
  prometheusTokenFile?: string;
  /** "Name: value" */
  prometheusHeader?: string[];
}

const TOKEN_VARIABLE = "OOMLAB_PROMETHEUS_TOKEN";
const HEADER = /^([\w!#$%&'*+.^`|~-]+):[ \t]*([!-~][\t -~]*)$/;
const ADVICE = {
  certificate: "Check the URL, or name the certificate of its authority in NODE_EXTRA_CA_CERTS",
  credentials: `Give a token in --prometheus-token-file or ${TOKEN_VARIABLE}, or a --prometheus-header`,
  permission:
    "Give credentials that are allowed to query. If the server needs a tenant, name it in a --prometheus-header",
  address: "Give the URL that comes before /api/v1/query, with any path prefix",
};

/** Each container's peaks and usual values. The queries go one at a time, since each may load a week of samples. */
export async function queryPrometheus(options: PrometheusOptions, { progress, signal }: Context): Promise<UsageFile> {
  const queries = chooseQueries(options);
  await using client = await HttpClient.open(await readPrometheusServer(options), signal);
  const { name } = client.server;
  const usage = await progress.step(`Query ${name}`, async (step) => {
    const [peaks, usual] = [new SeriesCollector(), new SeriesCollector()];
    for (const query of queries) {
      const { figure, gives } = query;
      step.update(describeQuery(query));
      const result = await readResult(client, query, (line) => progress.say(line));
      const collectors = { peak: [peaks], usual: [usual], both: [peaks, usual], system: [usual] }[gives];
      for (const collector of collectors)
        for (const series of result) collector.addFromAnswer(series, `${name}: ${figure}`, figure);
    }
    if (!peaks.hasContainers)
      throw new InputError(
        `${name}: it has no series of any container in the last ${options.window ?? DEFAULT_WINDOW}. Check that Prometheus scrapes the kubelets' /metrics/cadvisor. Also check any selector, query or tenant header that you gave`,
      );
    const advice = (matcher: string): string => `Choose one, as with --prometheus-selector '${matcher}'`;
    const [{ rows }, ofUsual] = [peaks.finish(name, advice), usual.finish(name, advice)];
    const keyOf = ({ namespace, pod, container }: UsageRow): string => `${namespace}/${pod}/${container}`;
    const usualByKey = new Map(ofUsual.rows.map((row) => [keyOf(row), row.figures]));
    step.conclude(plural(rows.length, "container"));
    return { ...ofUsual, rows: rows.map((row) => ({ ...row, usual: usualByKey.get(keyOf(row)) ?? {} })) };
  });

  const has = (figure: Figure): boolean => usage.rows.some(({ figures }) => figures[figure] !== undefined);
  const missing = [...new Set(queries.map(({ figure }) => figure))].filter((figure) => !has(figure));
  if (missing.length > 0)
    progress.say(
      `warning: ${name}: it has no series for ${missing.join(", ")}. Its scrape configuration may drop those metrics`,
    );
  if (has("rss") && (has("mappedFile") || has("swap")))
    progress.say("RSS, mapped files and swap may have peaked at different times, so their sum is an upper bound");
  return usage;
}

function describeQuery({ figure, gives }: Query): string {
  if (gives === "system") return "the memory outside pods";
  return `the ${gives === "usual" ? "usual values" : "peaks"} of ${figure}`;
}

/** Returns the series of a whole answer. */
async function readResult(client: HttpClient, query: Query, say: (line: string) => void): Promise<unknown[]> {
  const { name } = client.server;
  const subject = describeQuery(query);
  const parameters = { query: query.promql };
  const reply = await client.get({ path: "/api/v1/query", parameters, subject, seconds: QUERY_SECONDS });
  const answer = fieldAt(name, jsonOf(reply, subject, client));
  const fault =
    answer.at("status").value === "success"
      ? describePartialAnswer(answer, (text) => quote(text, client))
      : quote(String(answer.at("error").value ?? "it is not the answer to a query"), client);
  if (fault !== undefined) throw new MachineError(`${name}: the reply with ${subject} cannot be used: ${fault}`);
  for (const { value } of answer.at("warnings").items()) say(`warning: ${name}: ${quote(String(value), client)}`);

  const result = answer.at("data", "result").value;
  if (!Array.isArray(result)) throw new MachineError(`${name}: the reply with ${subject} has no data.result`);
  const hasSeries = ["vector", "matrix"].includes(String(answer.at("data", "resultType").value));
  if (!hasSeries || (query.gives !== "system" && result.length > 0 && !result.some(namesContainer)))
    throw new InputError(
      `${name}: the query for ${query.figure} must give amounts with namespace, pod and container labels`,
    );
  return result;
}

function namesContainer(series: unknown): boolean {
  const labels = Object.keys(valueAt(series, ["metric"]) ?? {}).join();
  return labels.includes("pod") && labels.includes("container");
}

/** Checks the options, and fills in the variables of each query. */
function chooseQueries({ window, prometheusQuery = [], prometheusSelector }: QueryOptions): Query[] {
  if (window !== undefined && !DURATION.test(window))
    throw new InputError("--window: it must be a duration above 0, such as 30m, 12h, 7d or 2w");
  const matchers = prometheusSelector?.replace(/^\s*\{(.*)\}\s*$/, "$1");
  if (matchers !== undefined && !MATCHERS.test(matchers))
    throw new InputError(`--prometheus-selector: it must be label matchers, such as 'cluster="prod"' with its quotes`);

  const templates = chooseTemplates(prometheusQuery);
  if (templates.length === 0) throw new InputError("--prometheus-query: every query is switched off");
  for (const [option, value, variable] of [
    ["--window", window, "$window"],
    ["--prometheus-selector", matchers, "$selector"],
  ] as const)
    if (value !== undefined && !templates.some(({ promql }) => promql.includes(variable)))
      throw new InputError(`${option}: no query has ${variable}, so it would have no effect`);

  return templates.map((query) => {
    const series = query.gives === "system" ? `id=~"/|${PODS_CGROUP}"` : CONTAINERS_ONLY;
    const selector = matchers ? `${series},${matchers}` : series;
    const expand = (variable: string): string => (variable === "$window" ? (window ?? DEFAULT_WINDOW) : selector);
    return { ...query, promql: query.promql.replace(/\$window|\$selector/g, expand) };
  });
}

function defaultQueries(metric: string, figure: Figure): Query[] {
  const range = `${metric}{$selector}[$window]`;
  const quantile = `quantile_over_time(${usualQuantileOf(figure)}, ${range})`;
  // Each restart begins a new series. The longest one gives the usual value, so that a short run's spike does not.
  const longest = `topk by (${KEPT_LABELS}) (1, count_over_time(${range}))`;
  const queries: Query[] = [
    { figure, gives: "peak", promql: `max by (${KEPT_LABELS}) (max_over_time(${range}))` },
    { figure, gives: "usual", promql: `max by (${KEPT_LABELS}) (${quantile} and ${longest})` },
  ];
  const ofNodes = `max by (${[...CLUSTER_LABELS, ...NODE_LABELS].join(", ")}, id) (${quantile})`;
  return figure === "workingSet" ? [...queries, { figure, gives: "system", promql: ofNodes }] : queries;
}

function chooseTemplates(settings: readonly string[]): Query[] {
  const defaults = new Map<Figure, Query[]>();
  for (const [metric, figure] of METRICS)
    if (!defaults.has(figure)) defaults.set(figure, defaultQueries(metric, figure));
  const figures: string[] = [...defaults.keys()];

  const own = new Map<string, string>();
  for (const setting of settings) {
    const [, figure, promql = ""] = /^(\w[\w-]*)=(.*)$/s.exec(setting) ?? [];
    if (!figure)
      throw new InputError(`--prometheus-query: write FIGURE=PROMQL or FIGURE=off, for one of ${figures.join(", ")}`);
    if (!figures.includes(figure))
      throw new InputError(`--prometheus-query: there is no figure ${figure}${suggest(figure, figures)}`);
    if (own.has(figure)) throw new InputError(`--prometheus-query: ${figure} is given twice`);
    own.set(figure, promql.trim() || "off");
  }
  return [...defaults].flatMap(([figure, queries]): Query[] => {
    const promql = own.get(figure);
    if (promql === "off") return [];
    return promql ? [{ figure, gives: "both", promql }] : queries;
  });
}

/** No message quotes a header or a token, even a wrong one. */
async function readPrometheusServer(options: ServerOptions): Promise<Server> {
  const { prometheus, prometheusTokenFile: tokenFile, prometheusHeader = [] } = options;
  const url = parseServerUrl(prometheus, "--prometheus");
  const headers = new Map<string, string>();
  for (const [index, header] of prometheusHeader.entries()) {
    const [, name, value] = HEADER.exec(header.trim()) ?? [];
    if (!name || !value)
      throw new InputError(
        `--prometheus-header: header number ${index + 1} must be "Name: value", in ASCII and on one line`,
      );
    if (headers.has(name.toLowerCase())) throw new InputError(`--prometheus-header: ${name} is given twice`);
    headers.set(name.toLowerCase(), value);
  }

  const hasUser = url.username !== "" || url.password !== "";
  const given = [
    hasUser && "a user in the URL",
    tokenFile !== undefined && "--prometheus-token-file",
    headers.has("authorization") && "an Authorization header",
  ].filter(Boolean);
  if (given.length > 1) throw new InputError(`--prometheus: give only one of ${given.join(" and ")}`);
  const variable = process.env[TOKEN_VARIABLE];
  if (hasUser) headers.set("authorization", basicAuthorization(percentDecode(`${url.username}:${url.password}`)));
  else if (tokenFile !== undefined)
    headers.set("authorization", bearer(await readTokenFile(tokenFile), "--prometheus-token-file"));
  else if (variable && given.length === 0) headers.set("authorization", bearer(variable, TOKEN_VARIABLE));
  return { name: `Prometheus at ${describeUrl(url)}`, url, headers: Object.fromEntries(headers), advice: ADVICE };
}

/** The path is not quoted, since it may be the token itself, given by mistake. */
function readTokenFile(path: string): Promise<string> {
  return readTextFile(path).catch(() => {
    throw new InputError("--prometheus-token-file: cannot read it. Give the path of a file that holds the token");
  });
}

function bearer(token: string, place: string): string {
  if (!/^[!-~]+$/.test(token.trim())) throw new InputError(`${place}: it must hold one token and nothing else`);
  return `Bearer ${token.trim()}`;
}
