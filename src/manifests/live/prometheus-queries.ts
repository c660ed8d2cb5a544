import { InputError } from "../../util/errors.ts";
import { suggest } from "../../util/spelling.ts";
import { METRICS } from "../usage/prometheus.ts";
import type { Figures } from "../usage/usage-row.ts";

export interface Query {
  figure: keyof Figures;
  promql: string;
}

export interface QueryOptions {
  window?: string;
  /** FIGURE=PROMQL, with $window and $selector, or FIGURE=off. */
  prometheusQuery?: string[];
  /** Extra label matchers, such as cluster="prod". */
  prometheusSelector?: string;
}

export const DEFAULT_WINDOW = "7d";
const DURATION = /^(?=.*[1-9])(\d+y)?(\d+w)?(\d+d)?(\d+h)?(\d+m)?(\d+s)?$/;
const MATCHER = String.raw`\s*[a-zA-Z_]\w*\s*(?:=~|!~|!=|=)\s*(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')\s*`;
const MATCHERS = new RegExp(`^${MATCHER}(?:,${MATCHER})*$`);
/** The other series are sums for a pod or a node, and sandboxes. */
const CONTAINERS_ONLY = 'container!="",container!="POD"';
/** A scrape that does not honour labels moves the kubelet's own to `exported_`. */
const KEPT_LABELS = "cluster, namespace, pod, container, exported_namespace, exported_pod, exported_container";

/** One for each figure that is not switched off. */
export function chooseQueries({ window, prometheusQuery = [], prometheusSelector }: QueryOptions): Query[] {
  if (window !== undefined && !DURATION.test(window))
    throw new InputError("--window: it must be a duration above 0, such as 30m, 12h, 7d or 2w");
  const matchers = prometheusSelector?.replace(/^\s*\{(.*)\}\s*$/, "$1");
  if (matchers !== undefined && !MATCHERS.test(matchers))
    throw new InputError(`--prometheus-selector: it must be label matchers, such as 'cluster="prod"' with its quotes`);

  const templates = chooseTemplates(prometheusQuery);
  if (templates.length === 0) throw new InputError("--prometheus-query: every figure is switched off");
  for (const [option, value, variable] of [
    ["--window", window, "$window"],
    ["--prometheus-selector", matchers, "$selector"],
  ] as const)
    if (value !== undefined && !templates.some(({ promql }) => promql.includes(variable)))
      throw new InputError(`${option}: no query has ${variable}, so it would have no effect`);

  const selector = matchers ? `${CONTAINERS_ONLY},${matchers}` : CONTAINERS_ONLY;
  const expand = (variable: string): string => (variable === "$window" ? (window ?? DEFAULT_WINDOW) : selector);
  return templates.map(({ figure, promql }) => ({ figure, promql: promql.replace(/\$window|\$selector/g, expand) }));
}

function chooseTemplates(settings: readonly string[]): Query[] {
  const defaults = new Map<keyof Figures, string>();
  for (const [metric, figure] of METRICS)
    if (!defaults.has(figure))
      defaults.set(figure, `max by (${KEPT_LABELS}) (max_over_time(${metric}{$selector}[$window]))`);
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
  return [...defaults]
    .map(([figure, promql]) => ({ figure, promql: own.get(figure) ?? promql }))
    .filter(({ promql }) => promql !== "off");
}
