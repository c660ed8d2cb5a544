import { describe, expect, test } from "vitest";
import { Diagnostics } from "../../src/input/diagnostics.ts";
import { matchUsage } from "../../src/manifests/usage/match-usage.ts";
import { splitUsage } from "../../src/manifests/usage/usage-by-node.ts";
import { readUsageFile } from "../../src/manifests/usage/usage-file.ts";
import { InputError } from "../../src/util/errors.ts";
import { MiB } from "../../src/util/quantity.ts";
import { temporaryFile } from "../support/cli.ts";

const [RSS, WORKING_SET, PROCESSES] = ["memory_rss", "memory_working_set_bytes", "processes"].map(
  (name) => `container_${name}`,
);
const WEB = { namespace: "shop", pod: "web", container: "app" };
const metadata = { name: "web", namespace: "shop" };
const PODS = [
  {
    pod: { name: "web", containers: [{ name: "app" }], initContainers: [] },
    identity: metadata,
    source: { kind: "Pod" },
  },
];

const read = (content) =>
  readUsageFile(temporaryFile("usage", typeof content === "string" ? content : JSON.stringify(content)));
const firstRow = async (content) => (await read(content)).rows[0];
const line = (metric, value, labels = WEB) =>
  `${metric}{${Object.entries(labels).map(([name, text]) => `${name}="${text}"`)}} ${value}\n`;
const series = (metric, values, labels = WEB) => ({
  metric: { __name__: metric, ...labels },
  values: values.map((value, time) => [time, String(value)]),
});
const answer = (...result) => ({ status: "success", data: { resultType: "matrix", result } });
const summary = (container, node = {}) => ({
  node: { nodeName: "n1", ...node },
  pods: [{ podRef: metadata, containers: [{ name: "app", ...container }] }],
});
const podMetrics = (usage) => ({ metadata, containers: [{ name: "app", usage }] });

async function match(...contents) {
  const diagnostics = new Diagnostics(() => {});
  const measured = matchUsage(await Promise.all(contents.map(read)), PODS, diagnostics).get("web/app");
  return { ...measured, mistakes: diagnostics.mistakes };
}

describe("a history", () => {
  test("has peaks, the median of each size, and the 95th percentile of the process count", async () => {
    const counts = [...Array(90).fill(2), ...Array(9).fill(8), 50];
    const { figures, usual } = await firstRow(answer(series(RSS, [30, 900, "NaN", 10, 20]), series(PROCESSES, counts)));
    expect(figures).toEqual({ rss: 900, processes: 50 });
    expect(usual).toEqual({ rss: 25, processes: 8 });
  });

  test("weighs the runs of a restarted container by their length", async () => {
    const runs = [
      series(RSS, [9, 10, 10, 10, 11], { ...WEB, id: "/a" }),
      series(RSS, [800, 900], { ...WEB, id: "/b" }),
    ];
    expect(await firstRow(answer(...runs))).toMatchObject({ figures: { rss: 900 }, usual: { rss: 10 } });
  });

  test.each([line(RSS, 5) + line(RSS, 7), answer(series(RSS, [7]))])("is not made of one moment (%#)", async (file) => {
    const { figures, usual } = await match(file);
    expect([figures, usual]).toEqual([{ rss: 7 }, undefined]);
  });

  test("is merged with other files in either order", async () => {
    const files = [answer(series(RSS, [1, 2, 9])), line(PROCESSES, 4), answer(series(WORKING_SET, [3, 4, 12]))];
    for (const order of [files, files.toReversed()])
      expect(await match(...order)).toMatchObject({
        figures: { rss: 9, workingSet: 12, processes: 4 },
        usual: { rss: 2, workingSet: 4, processes: 4 },
        mistakes: [],
      });
    expect((await match(files[0], answer(series(RSS, [1, 5, 9])))).mistakes).toHaveLength(1);
  });

  test("may be several answers in one file", async () => {
    const file = [series(RSS, [1, 2, 9]), series(PROCESSES, [3, 3])]
      .map((one) => JSON.stringify(answer(one)))
      .join("\n");
    expect(await match(file)).toMatchObject({ usual: { rss: 2, processes: 3 }, mistakes: [] });
  });
});

test.each([
  [[line(RSS, 0) + line(WORKING_SET, 9) + line(PROCESSES, 0)], { workingSet: 9 }],
  [[line(RSS, 0), line(WORKING_SET, 9)], { workingSet: 9 }],
  [[line(RSS, 0)], {}],
  [[line(RSS, 0) + line(WORKING_SET, 0)], { rss: 0, workingSet: 0 }],
  [[answer(series(RSS, [0, 0]), series(WORKING_SET, [9, 9]))], { workingSet: 9 }],
  [[summary({ memory: { rssBytes: 0, workingSetBytes: 9 } })], { workingSet: 9 }],
])("a 0 that was not measured is dropped (%#)", async (files, expected) => {
  const { figures, usual = figures } = await match(...files);
  expect([figures, usual]).toEqual([expected, expected]);
});

describe("CPU use", () => {
  test.each([
    "web app 1800m 20Mi\n",
    podMetrics({ cpu: "1799999999n", memory: "20Mi" }),
    summary({ cpu: { usageNanoCores: 1.8e9 }, memory: { workingSetBytes: 20 * MiB } }),
  ])("is read (%#)", async (file) => {
    expect((await firstRow(file)).figures).toEqual({ workingSet: 20 * MiB, cpuMillicores: 1800 });
  });

  test("may differ between files", async () => {
    expect((await match("web app 1m 20Mi", "web app 2m 20Mi")).mistakes).toEqual([]);
  });
});

describe("the memory outside pods", () => {
  const cgroups = (labels, pods = "/kubepods") =>
    line(RSS, 5) + line(WORKING_SET, 900, { id: "/", ...labels }) + line(WORKING_SET, 200, { id: pods, ...labels });
  const systemContainers = [{ name: "pods", memory: { workingSetBytes: 200 } }];

  test.each([
    [cgroups({}), { "": 700 }],
    [cgroups({ node: "n1", instance: "10.0.0.1:10250" }, "/kubepods.slice"), { n1: 700 }],
    [cgroups({ kubernetes_io_hostname: "n1" }) + cgroups({ instance: "n2:10250" }), { n1: 700, n2: 700 }],
    [cgroups({}, "/kubelet.slice/kubelet-kubepods.slice"), { "": 700 }],
    [cgroups({}, "/kubepods/burstable"), {}],
    [cgroups({}) + cgroups({}), {}],
    [summary({}, { memory: { workingSetBytes: 900 }, systemContainers }), { n1: 700 }],
    [summary({}, { memory: { workingSetBytes: 900 } }), {}],
  ])("is the node's working set less that of its pods (%#)", async (file, expected) => {
    expect(Object.fromEntries((await read(file)).systemBytes ?? [])).toEqual(expected);
  });

  test.each([
    [{}, ["n1"], [700]],
    [{}, ["n1", "n2"], [undefined, undefined]],
    [{ node: "n2" }, ["n1", "n2"], [undefined, 700]],
  ])("with the labels %j goes to the right one of %j", async (labels, nodes, expected) => {
    const usage = { files: [await read(cgroups(labels))], typed: [] };
    const usageOn = splitUsage(usage, new Map(nodes.map((node) => [node, PODS])), new Diagnostics(() => {}));
    expect(nodes.map((node) => usageOn(node).systemBytes)).toEqual(expected);
  });
});

describe("incomplete input", () => {
  const TIME = 1790000000000;
  const whole = line(RSS, 5);
  const timed = line(RSS, `123456 ${TIME}`) + line(RSS, `123456 ${TIME}`, { ...WEB, pod: "db" });
  const yaml = "metadata:\n  name: web\ncontainers:\n- name: app\n  usage:\n    memory: 51200Ki";
  const ofCluster = (cluster) => ({ ...WEB, cluster });

  test.each([
    timed,
    line(RSS, "1.2e+08"),
    `${whole}machine_scrape_error 0\n`,
    whole + line("container_threads", 12),
    `${whole}# EOF\n`,
    `\`\`\`\n${whole}\`\`\`\n`,
    "web app 1m 20Mi\n",
    `kind: PodMetrics\n${yaml}\n`,
  ])("is not suspected of a whole file with no last line end (%#)", async (text) => {
    const figuresIn = async (content) => (await read(content)).rows.map(({ figures }) => figures);
    expect(await figuresIn(text.trimEnd())).toEqual(await figuresIn(text));
  });

  test("is refused wherever the last sample is cut", async () => {
    for (let end = timed.indexOf("\n") + 2; end < timed.length - 1; end += 1)
      for (const lineEnd of ["", "\n"]) await expect(read(timed.slice(0, end) + lineEnd)).rejects.toThrow("cut short");
  });

  test.each([
    [line(RSS, 859832320).slice(0, -4), "line end"],
    [`${whole}container_threads{pod="w`, "cut short"],
    [`${whole}# HELP container_proc`, "cut short"],
    [whole.slice(0, -1) + whole + whole, ":1: this is not a whole sample"],
    [whole.slice(25) + whole, ":1: this is not a whole sample"],
    ["web app 1m 20Mi\ndb app 1m 82", "cut short"],
    ["POD NAME CPU(cores) MEMORY(bytes) SWAP(bytes)\nweb app 1m 20Mi 1", "cut short"],
    ["POD NAME CPU(cores) MEMORY(bytes)\n", "lists no container"],
    ["", "lists no container"],
    [{ node: { nodeName: "n1" } }, "lists no container"],
    [`kind: PodMetrics\n${yaml.slice(0, -4)}`, "cut short"],
    [`apiVersion: v1\nitems:\n- ${yaml.replaceAll("\n", "\n  ")}\n`, "cut short"],
    [{ metadata: { continue: "next" }, items: [podMetrics({ memory: "1Mi" })] }, "one page of a longer list"],
    [JSON.stringify(answer(series(RSS, [5, 6]))).slice(0, -3), "cut short"],
    [answer({ metric: WEB }), 'must have "metric", and "value" or "values"'],
    [{ ...answer(series(RSS, [5])), warnings: ["receive series: store is down"] }, /partial.*store is down/],
    [{ ...answer(series(RSS, [5])), isPartial: true }, "partial"],
    [line(RSS, 5, ofCluster("a")) + line(RSS, 9, ofCluster("b")), /clusters a, b.*cluster="a"/],
    [answer(series(RSS, [5], ofCluster("a")), series(RSS, [9], ofCluster("b"))), "clusters a, b"],
  ])("is refused, with its cause (%#)", async (content, message) => {
    const reading = read(content);
    await expect(reading).rejects.toThrow(message);
    await expect(reading).rejects.toBeInstanceOf(InputError);
  });

  test("is not suspected of an answer with a remark about its query", async () => {
    const file = { ...answer(series(RSS, [5])), warnings: ["PromQL info: metric might not be a counter"] };
    expect((await firstRow({ ...file, isPartial: false })).figures).toEqual({ rss: 5 });
  });
});
