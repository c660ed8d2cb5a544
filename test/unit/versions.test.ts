import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { packagePath } from "../../src/host/paths.ts";
import { legacy } from "../../src/kubernetes/formulas/legacy.ts";
import { describeMethod } from "../../src/plan/method.ts";
import { openProvider } from "../../src/provider/choose-provider.ts";
import { chooseKernels } from "../../src/provider/guest/kernels.ts";
import { findVersionDifferences } from "../../src/report/summary/versions.ts";
import { GiB, TiB } from "../../src/util/quantity.ts";
import { findChanges } from "../../src/verdict/baseline.ts";
import { onVersions } from "../../src/workload/workload.ts";
import { oomlab, temporaryFile, temporaryFolder } from "../support/cli.ts";
import { load, nodeObject } from "../support/predict.ts";
import { RECORDED_RUN } from "../support/recorded.ts";
import { VIOLATED } from "../support/report-input.ts";
import { container, KERNEL_CAPABILITIES, kindOn, planOf, planUnder, pod, workloadFile } from "../support/workloads.ts";

const pair = {
  pods: [pod("job", [container("calm", "100Mi"), container("greedy", "20Mi")])],
  usage: { "job/calm": "50Mi", "job/greedy": "200Mi" },
};
const dryRun = async (...words) => JSON.parse((await oomlab([...words, "--dry-run", "--json"])).stdout);

describe("the kernel cluster", () => {
  test("aliases every process, and says that no kubelet takes part", async () => {
    const plan = await planOf(pair, legacy, KERNEL_CAPABILITIES);
    expect(plan.groups.map(({ bytes, aliasedBytes }) => bytes - aliasedBytes)).toEqual([0, 0]);
    expect(describeMethod(plan)).toBe("aliased, no kubelet");
  });

  test.each([
    [["--pressure", "slow"], "needs a kubelet to evict"],
    [["--formula", "kubelet"], "--formula kubelet needs a kubelet"],
    [["--feature-gates", "Gate=true"], "need a vm cluster"],
  ])("refuses %j", async (words, message) => {
    const { code, stderr } = await oomlab(["--cluster", "kernel", "--dry-run", ...words]);
    expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
  });

  test("skips only the eviction of a workload that also has a kill", async () => {
    const { cells } = await dryRun("four-pods", "--cluster", "kernel", "--formula", "legacy");
    expect(cells).toMatchObject([{ withoutKubelet: true }, { pressure: "slow", isUnsupported: true }]);
  });

  test("is named to whoever has too many pods for a kubelet", async () => {
    const fields = { pods: Array.from({ length: 151 }, (_, index) => pod(`p${index}`, [container("c", "1Gi")])) };
    for (const cluster of [undefined, kindOn()])
      await expect(planOf(fields, legacy, cluster)).rejects.toThrow(/151 pods.*at most 150\. Use --cluster kernel/);
    expect((await planOf(fields, legacy, KERNEL_CAPABILITIES)).pods).toHaveLength(151);
  });
});

describe("--kernel", () => {
  function imageOf(release) {
    const bytes = Buffer.alloc(0x400);
    bytes.write("HdrS", 0x202);
    bytes.writeUInt16LE(0x100, 0x20e);
    bytes.write(`${release} (builder)`, 0x300);
    return bytes;
  }

  test("is a dimension, and a kernel that cannot boot the node uses a cgroup", async () => {
    const words = ["--cluster", "kernel", "--formula", "legacy", "--kernel", "6.1", "--kernel", "latest"];
    const { cells, nodes } = await dryRun(...words, "--node-memory", "16Gi", "--node-memory", "1Ti");
    expect(cells.map((cell) => [cell.kernelVersion, cell.domain.kind, cell.domain.totalBytes])).toEqual([
      ["6.1", "node", 16 * GiB],
      ["6.1", "pods", TiB],
      ["latest", "node", 16 * GiB],
      ["latest", "node", TiB],
    ]);
    expect([nodes, describeMethod(cells[1])]).toEqual([4, expect.stringMatching(/^aliased.*cgroup.*1Ti.*no kubelet/)]);
  });

  test("tells two builds apart by their contents, and reads their release", () => {
    const tree = temporaryFolder();
    mkdirSync(join(tree, "arch/x86/boot"), { recursive: true });
    writeFileSync(join(tree, "arch/x86/boot/bzImage"), imageOf("6.6.9+"));
    const copy = temporaryFile("copy", imageOf("6.6.9+"));
    const kernels = chooseKernels([tree, copy, temporaryFile("bzImage", imageOf("6.7.0-rc1"))]);
    expect(kernels.map(({ version, reservesWithoutWriting }) => [version, reservesWithoutWriting])).toEqual([
      [expect.stringMatching(/^own-[0-9a-f]{8}$/), false],
      [expect.stringMatching(/^own-[0-9a-f]{8}$/), true],
    ]);
  });

  test("names what is wrong with a choice", () => {
    expect(() => chooseKernels(["6.2"])).toThrow(/--kernel: "6\.2".*6\.1, 6\.12, latest/);
    expect(() => chooseKernels([temporaryFolder()])).toThrow(/--kernel: .*bzImage.*vmlinuz.*none/);
    expect(() => chooseKernels([temporaryFile("vmlinux", "ELF")])).toThrow("is not a bzImage");
  });
});

describe("--kubernetes", () => {
  const sidecar = container("proxy", "100Mi", undefined, { restartPolicy: "Always" });
  const pods = [pod("web", [container("server", "4Gi")], { initContainers: [sidecar] })];

  test("gives predict one answer for each version", async () => {
    const path = workloadFile({ node: { memory: "16Gi" }, pods });
    const words = ["predict", path, "--formula", "legacy", "--kubernetes", "1.31", "--kubernetes", "v1.32", "--json"];
    const predictions = JSON.parse((await oomlab(words)).stdout);
    expect(predictions.map((one) => [one.kubernetesVersion, one.predictions[0].containers[0].oomScoreAdj])).toEqual([
      ["1.31", 994],
      ["1.32", 750],
    ]);
  });

  test.each([
    ["v1.31.4-eks", "1.31"],
    ["v1.28.3", "1.29"],
    ["v1.27.3", "1.32"],
    ["v1.36.0", undefined],
  ])("defaults for a Node of %s to %s, which is no part of the key", async (kubeletVersion, version) => {
    const workload = await load([nodeObject("16Gi", { nodeInfo: { kubeletVersion } }), ...pods], {});
    const [plan] = planUnder(workload, [legacy]);
    expect([plan.node.kubernetesVersion, plan.kubernetesVersion]).toEqual([version, undefined]);
  });

  test("skips the kill of one process where the kubelet has none", async () => {
    const versions = ["--kubernetes", "1.31", "--kubernetes", "1.32"];
    const { cells } = await dryRun("own-limit-single-process", "--formula", "legacy", ...versions);
    expect(cells).toMatchObject([{ isUnsupported: true }, { node: { kubernetesVersion: "1.32" } }]);
  });

  test.each(["1.28", "1.31.4", "latest"])("refuses %s", async (version) => {
    const { code, stderr } = await oomlab(["predict", "--kubernetes", version]);
    expect([code, stderr]).toEqual([2, expect.stringContaining("1.29 or later")]);
  });

  const dump = ["--manifests", packagePath("examples/audit/cluster.yaml")];
  const usage = ["--usage", packagePath("examples/audit/usage.prom")];
  const log = join(RECORDED_RUN, VIOLATED.trials[0].kernelLog);

  test.each([
    ["predict", []],
    ["run", ["--cluster", "kernel", "--dry-run"]],
    ["sweep", ["--vary", "node.memory=512Gi..1Ti"]],
    ["audit", [...dump, ...usage]],
    ["hunt", [...dump, ...usage, "--samples", "100"]],
    ["explain", [log, ...dump, "--node", "batch-1"]],
  ])("%s accepts 1.35, and says once up to which version the rules were checked", async (command, words) => {
    const { code, stderr } = await oomlab([command, ...words, "--kubernetes", "1.35"]);
    expect(code, stderr).toBeLessThan(2);
    expect(stderr.match(/checked up to Kubernetes 1\.34/g)).toHaveLength(1);
  });

  test("is refused by a vm node that cannot fetch that version", async () => {
    const message = /--kubernetes 1\.35: .*\bvm\b.*1\.29 to 1\.34/;
    await expect(openProvider("vm", { kubernetes: ["1.35"] })).rejects.toThrow(message);
    // audit --confirm gives the version only to the planner.
    const [workload] = onVersions(await load([nodeObject("16Gi"), ...pods], {}), ["1.35"]);
    expect(() => planUnder(workload, [legacy])).toThrow(message);
  });
});

describe("cells on other versions", () => {
  const key = { workload: "w", formula: "legacy", nodeMemoryBytes: TiB, pressure: "sudden" };
  const cell = (software, verdict, victim, predicted = [victim]) => ({
    ...key,
    ...software,
    cluster: "vm",
    verdict,
    kills: { [victim]: 1 },
    trials: [{ predicted }],
  });

  test("are held against the default's entry in a baseline", () => {
    const cells = [
      cell({ kernelVersion: "latest" }, "violated", "a"),
      cell({ kubernetesVersion: "1.29" }, "held", "b"),
    ];
    expect(findChanges([{ ...key, verdict: "violated" }], cells)).toMatchObject([
      { kubernetesVersion: "1.29", is: "held" },
    ]);
  });

  test("differ by verdict or by victim, but not by chance", () => {
    const textsOf = (...words) =>
      findVersionDifferences([cell({}, "held", "a"), cell({ kernelVersion: "6.1" }, ...words)]).map(({ text }) => text);
    expect(textsOf("held", "a")).toEqual([]);
    expect(textsOf("held", "b", ["a", "b"])).toEqual([]);
    expect(textsOf("held", "b")).toEqual([
      expect.stringMatching(/^held.*\ba first.*default.*held.*\bb first.*Linux 6\.1$/),
    ]);
    expect(textsOf("violated", "b", ["a", "b"])).toEqual([
      expect.stringMatching(/^held[^,]*default[^,]*violated[^,]*Linux 6\.1$/),
    ]);
    expect(findVersionDifferences([cell({}, "held", "a")])).toBeUndefined();
  });
});

test.each([
  [{}, { kind: "node", totalBytes: 80 * GiB }, { nodeMemoryBytes: 16 * GiB, swapBytes: 64 * GiB }],
  [{ podsLimit: "15Gi" }, { kind: "pods", totalBytes: 79 * GiB }, { podsLimitBytes: 79 * GiB }],
])("with %j, swap adds to the kernel's total and leaves oom_score_adj alone", async (more, domain, node) => {
  const plan = await planOf({ ...pair, node: { memory: "16Gi", swap: "64Gi", ...more } });
  expect(plan).toMatchObject({ domain, node, containers: [{ oomScoreAdj: 994 }, { oomScoreAdj: 999 }] });
});
