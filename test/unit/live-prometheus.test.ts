import { beforeEach, expect, test, vi } from "vitest";
import { queryPrometheus } from "../../src/live/prometheus.ts";
import { InputError, MachineError } from "../../src/util/errors.ts";
import { temporaryFile } from "../support/cli.ts";
import { recordingContext, serve } from "../support/http-server.ts";
import { base64, credentials } from "../support/mock-cluster.ts";

const SECRET = "hunter2";
const LABELS = { namespace: "shop", pod: "web", container: "app" };
const vector = (labelSets, more) => ({
  body: {
    status: "success",
    data: { resultType: "vector", result: labelSets.map((metric) => ({ metric, value: [1, "7"] })) },
    ...more,
  },
});
const queriesOf = ({ requests }) => requests.map(({ url }) => url.searchParams.get("query"));

beforeEach(() => {
  vi.stubEnv("OOMLAB_PROMETHEUS_TOKEN", "");
  return () => vi.unstubAllEnvs();
});

const fileWith = (text) => temporaryFile("token", text);

test("the URL's path, query and user are sent, and only the path is shown", async () => {
  const server = await serve(() => vector([LABELS], { warnings: [`PromQL info: ${SECRET} is odd`] }));
  const context = recordingContext();
  const prometheus = `${server.url.replace("//", `//me:${SECRET}%2F@`)}/thanos/?key=${SECRET}`;
  const { file, rows } = await queryPrometheus({ prometheus, prometheusHeader: ["X-Scope-OrgID: team-a"] }, context);
  expect(file).toBe(`Prometheus at ${server.url}/thanos`);
  expect(rows.map(({ figures }) => figures)).toEqual([{ rss: 7, mappedFile: 7, swap: 7, workingSet: 7, processes: 7 }]);
  expect(rows[0].field.place).toBe(`${file}: workingSet`);
  for (const { method, url, headers } of server.requests) {
    expect([method, url.pathname, url.searchParams.get("key")]).toEqual(["GET", "/thanos/api/v1/query", SECRET]);
    expect(headers).toMatchObject({ authorization: `Basic ${base64(`me:${SECRET}/`)}`, "x-scope-orgid": "team-a" });
  }
  expect(queriesOf(server).filter((query) => query.includes("[7d]"))).toHaveLength(11);
  expect(context.lines).toContain(`warning: ${file}: PromQL info: *** is odd`);
  expect(context.lines.join()).toContain("upper bound");
  expect(context.lines.join()).not.toContain(SECRET);
});

test("a token comes from its file, else from the variable", async () => {
  const { url: prometheus, requests } = await serve(() => vector([LABELS]));
  vi.stubEnv("OOMLAB_PROMETHEUS_TOKEN", "variable");
  await queryPrometheus({ prometheus }, recordingContext());
  await queryPrometheus({ prometheus, prometheusTokenFile: fileWith("file\n") }, recordingContext());
  expect([requests[0], requests.at(-1)].map(({ headers }) => headers.authorization)).toEqual([
    "Bearer variable",
    "Bearer file",
  ]);
});

test("queries can be replaced and switched off, and a figure with no series is named", async () => {
  const server = await serve((url) => vector(url.search.includes("container_processes") ? [] : [LABELS]));
  const context = recordingContext();
  const prometheusQuery = ["rss=own{$selector}[$window]", "swap=off", "mappedFile=", "workingSet=off"];
  const options = { prometheus: server.url, window: "1h30m", prometheusSelector: 'job=~"a.*$"', prometheusQuery };
  expect((await queryPrometheus(options, context)).rows.map(({ figures }) => figures)).toEqual([{ rss: 7 }]);
  expect(queriesOf(server)).toEqual([
    'own{container!="",container!="POD",job=~"a.*$"}[1h30m]',
    expect.stringContaining('container_processes{container!="",container!="POD",job=~"a.*$"}[1h30m]'),
    expect.stringContaining('(0.95, container_processes{container!="",container!="POD",job=~"a.*$"}[1h30m]'),
  ]);
  expect(context.lines.at(-1)).toMatch(/^warning: .*series\D+processes\./);
});

test("usual values come from quantiles, and a user's query gives both values", async () => {
  const answer = (...pairs) => {
    const result = pairs.map(([metric, value]) => ({ metric, value: [1, String(value)] }));
    return { body: { status: "success", data: { resultType: "vector", result } } };
  };
  const server = await serve(({ searchParams }) => {
    const query = searchParams.get("query");
    if (query.includes("id=~")) return answer([{ node: "n1", id: "/" }, 90], [{ node: "n1", id: "/kubepods" }, 70]);
    return answer([LABELS, /quantile_over_time\(0\.(\d+)/.exec(query)?.[1] ?? 100]);
  });
  const options = { prometheus: server.url, prometheusQuery: ["rss=own", "swap=off", "mappedFile=off"] };
  const { rows, systemBytes } = await queryPrometheus(options, recordingContext());
  expect(rows.map(({ figures, usual }) => [figures, usual])).toEqual([
    [
      { rss: 100, workingSet: 100, processes: 100 },
      { rss: 100, workingSet: 5, processes: 95 },
    ],
  ]);
  expect(systemBytes).toEqual(new Map([["n1", 20]]));
});

test("a redirect takes no credentials anywhere", async () => {
  const other = await serve(() => vector([LABELS]));
  const { url } = await serve(() => ({ status: 307, headers: { location: `${other.url}/?token=${SECRET}` } }));
  const asking = queryPrometheus({ prometheus: url, prometheusTokenFile: fileWith(SECRET) }, recordingContext());
  const { message } = await asking.catch((thrown) => thrown);
  for (const mention of ["redirect", other.url]) expect(message).toContain(mention);
  expect(message).not.toContain(SECRET);
  expect(other.requests).toEqual([]);
});

test("an unknown authority is refused", async () => {
  const { certificate: cert, key } = credentials.apiServer;
  const { url } = await serve(() => vector([LABELS]), { tls: { cert, key } });
  await expect(queryPrometheus({ prometheus: url }, recordingContext())).rejects.toThrow(
    /TLS failed.*NODE_EXTRA_CA_CERTS/,
  );
});

test.each([
  [{ status: 401, body: { error: `Bearer ${SECRET} expired` } }, InputError, /401.*--prometheus-token-file/],
  [{ status: 403, body: `<html>${SECRET}` }, InputError, /Access is denied/],
  [{ status: 404 }, InputError, /path prefix/],
  [{ status: 422, body: { error: "too many samples" } }, InputError, /too many samples/],
  [{ body: "<html>Sign in" }, InputError, /an HTML page/],
  [vector([]), InputError, /no series.*\b7d\b/],
  [vector([{ instance: "a" }]), InputError, /namespace.*pod.*container labels/],
  [vector(["a", "b"].map((cluster) => ({ ...LABELS, cluster }))), InputError, /clusters a, b.*'cluster="a"'/],
  [vector([LABELS], { warnings: [`store ${SECRET} is down`] }), MachineError, /partial.*store \*\*\* is down/],
  [vector([LABELS], { isPartial: true }), MachineError, /partial/],
  [{ body: { status: "success", data: { resultType: "vector" } } }, MachineError, /has no data.result/],
  [{ body: "" }, MachineError, /an empty reply/],
  [{ body: {} }, MachineError, /not the answer to a query/],
  [{ status: 503, body: { error: "query timed out" } }, MachineError, /query timed out/],
])("the reply %j is refused", async (reply, type, message) => {
  const options = { prometheus: (await serve(() => reply)).url, prometheusTokenFile: fileWith(SECRET) };
  const error = await queryPrometheus(options, recordingContext()).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(type);
  expect(error.message).toMatch(message);
  expect(error.message).not.toContain(SECRET);
});

const ALL_OFF = ["rss", "mappedFile", "swap", "workingSet", "processes"].map((figure) => `${figure}=off`);

test.each([
  [{ prometheus: `me:${SECRET}@localhost:9090` }, "must be a URL"],
  [{ prometheus: `http://localhost:1/${SECRET}@localhost` }, "Percent-encode"],
  [{ window: "7" }, "--window: it must be a duration"],
  [{ window: "0d" }, "--window: it must be a duration"],
  [{ prometheusSelector: "cluster=prod" }, "must be label matchers"],
  [{ prometheusQuery: ["rs=x"] }, "did you mean rss?"],
  [{ prometheusQuery: ['max(x{a="b"})'] }, "write FIGURE=PROMQL"],
  [{ prometheusQuery: ["rss=x", "rss=y"] }, "rss is given twice"],
  [{ prometheusQuery: ALL_OFF }, "switched off"],
  [{ prometheusQuery: ["rss=x", ...ALL_OFF.slice(1)], window: "1d" }, "no query has $window"],
  [{ prometheusQuery: ["rss=x", ...ALL_OFF.slice(1)], prometheusSelector: 'a="b"' }, "no query has $selector"],
  [{ prometheusHeader: [`Bearer ${SECRET}`] }, 'must be "Name: value"'],
  [{ prometheusHeader: [`A: b\r\nC: ${SECRET}`] }, "on one line"],
  [{ prometheusHeader: [`Authorization: ${SECRET}`], prometheusTokenFile: "token" }, "give only one of"],
  [{ prometheusTokenFile: SECRET }, "cannot read it"],
])("the options %j are refused before any request", async (options, message) => {
  const { url, requests } = await serve(() => vector([LABELS]));
  const error = await queryPrometheus({ prometheus: url, ...options }, recordingContext()).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(InputError);
  expect(error.message).toContain(message);
  expect(error.message).not.toContain(SECRET);
  expect(requests).toEqual([]);
});
