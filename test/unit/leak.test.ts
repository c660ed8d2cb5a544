import { describe, expect, test } from "vitest";
import { readLeakNode } from "../../src/analysis/leak/leak-node.ts";
import { planLeak } from "../../src/analysis/leak/leak-plan.ts";
import { fixedNode } from "../../src/analysis/leak/leak-prediction.ts";
import { InputError, leak } from "../../src/index.ts";
import { watermarksOf } from "../../src/plan/paged-leak.ts";
import { GiB, MiB, TiB } from "../../src/util/quantity.ts";
import { oomlab, temporaryFile } from "../support/cli.ts";
import { nodeObject } from "../support/clusters.ts";
import { podWithIds, psText, scriptText, tableFile } from "../support/process-tables.ts";
import { container, VM_CAPABILITIES } from "../support/workloads.ts";

const EKS = { preset: "eks", nodeMemory: 8 * GiB, maxPods: 29, predict: true };
const configFile = (fields) =>
  temporaryFile("kubelet.json", JSON.stringify({ kind: "KubeletConfiguration", ...fields }));

function dumpOf(status = { allocatable: { memory: "15260Mi" } }) {
  const items = [nodeObject("big", "16Gi", status), podWithIds("web-0", [container("app", "1Gi")])];
  return [temporaryFile("cluster.json", JSON.stringify({ kind: "List", items }))];
}

describe("the prediction", () => {
  test.each([
    ["700Mi", "node", 3],
    ["500Mi", "node", 3],
    ["400Mi", "pods", 0],
    [undefined, null, 3],
  ])("with %s outside pods, %s runs out first, and the command exits %d", async (system, runsOutFirst, exitCode) => {
    const node = "--preset eks --node-memory 8Gi --max-pods 29".split(" ");
    const words = ["leak", ...node, ...(system ? ["--system-memory", system] : []), "--predict", "--json"];
    const { code, stdout } = await oomlab(words);
    expect(code).toBe(exitCode);
    expect(JSON.parse(stdout)).toMatchObject({
      run: null,
      prediction: {
        reservedBytes: 574 * MiB,
        evictionThresholdBytes: 100 * MiB,
        runsOutFirst,
        protectedUpToBytes: 488 * MiB,
      },
    });
  });

  test("unknown system memory starts no trial, and gives no fix", async () => {
    expect(await leak({ ...EKS, predict: false, fix: true })).toMatchObject({
      verdict: "inconclusive",
      run: null,
      fix: null,
    });
  });

  test.each([
    { preset: "bottlerocket" },
    { kubeletConfig: { memorySwap: { swapBehavior: "LimitedSwap" } } },
    { kubeletConfig: { enforceNodeAllocatable: ["none"] } },
  ])("%j does not pass", async ({ preset = "eks", kubeletConfig }) => {
    const options = {
      ...EKS,
      preset,
      systemMemory: 200 * MiB,
      kubeletConfig: kubeletConfig && configFile(kubeletConfig),
    };
    expect((await leak(options)).verdict).toBe("inconclusive");
  });

  test("a kubelet's file wins over a Node, and a Node over a preset", async () => {
    const reservedWith = async (more) =>
      (await leak({ manifests: dumpOf(), predict: true, ...more })).prediction.reservedBytes;
    expect(await reservedWith({ preset: "eks" })).toBe(GiB);
    expect(await reservedWith({ kubeletConfig: configFile({ evictionHard: { "memory.available": "750Mi" } }) })).toBe(
      374 * MiB,
    );
    expect(await reservedWith({ kubeletConfig: configFile({ kubeReserved: { memory: "2Gi" } }) })).toBe(2 * GiB);
  });

  test("a preset's amounts do not add to a file's on a real Node, and a file's maxPods counts", async () => {
    const reservedWith = async (fields, more) =>
      (await leak({ preset: "eks", kubeletConfig: configFile(fields), predict: true, ...more })).prediction
        .reservedBytes;
    expect(await reservedWith({ systemReserved: { memory: "100Mi" } }, { manifests: dumpOf() })).toBe(100 * MiB);
    expect(await reservedWith({ maxPods: 29 }, { nodeMemory: 8 * GiB })).toBe(574 * MiB);
  });

  test("ps can show that the node runs out first, and only a whole table that it does not", async () => {
    const rows = (daemon) => [
      ["web-0", "web", "500Mi", 938],
      ["0::/system.slice/agent.service", "agent", daemon, 0],
    ];
    const firstWith = async (text) =>
      (await leak({ manifests: dumpOf(), usage: [tableFile(text)], predict: true })).prediction.runsOutFirst;
    expect(await firstWith(psText(rows("2Gi")))).toBe("node");
    expect(await firstWith(psText(rows("100Mi")))).toBe(null);
    expect(await firstWith(scriptText(rows("100Mi"), { MemTotal: "16Gi", MemAvailable: "15Gi" }))).toBe("pods");
  });

  test.each([
    { preset: "eks" },
    { nodeMemory: 8 * GiB },
    { ...EKS, nodeMemory: 8 },
    { ...EKS, systemMemory: 9 * GiB },
    { ...EKS, rate: [5] },
    { ...EKS, diskIops: 0 },
    { ...EKS, preset: undefined, reserved: GiB },
    { ...EKS, predict: false, systemMemory: GiB, cluster: "kernel" },
  ])("%j is refused", (options) => expect(leak(options)).rejects.toThrow(InputError));
});

describe("the fix", () => {
  test.each([2 * GiB, 8 * GiB, 64 * GiB, TiB])(
    "its fragment protects a node of %d bytes, at the stated cost",
    async (nodeMemory) => {
      const options = { preset: "k3s", nodeMemory, systemMemory: 700 * MiB, predict: true };
      const { fix } = await leak({ ...options, fix: true });
      const { verdict, prediction } = await leak({ ...options, kubeletConfig: configFile(fix.kubeletConfiguration) });
      expect([verdict, prediction]).toEqual(["held", fix.prediction]);
      const least = { [64 * GiB]: 354, [TiB]: 2289 }[nodeMemory] ?? 256;
      expect(prediction.protectedUpToBytes / MiB - 700).toSatisfy((margin) => margin >= least && margin < least + 17);
      expect(fix.allocatableCostBytes).toBe(prediction.reservedBytes + prediction.evictionThresholdBytes);
    },
  );

  test.each([
    ["kubeadm", "272Mi"],
    ["eks", "272Mi"],
    ["gke", "100Mi"],
  ])("on %s the threshold becomes %s", async (preset, threshold) => {
    const { fix } = await leak({ preset, nodeMemory: 8 * GiB, systemMemory: GiB, predict: true, fix: true });
    const disk = preset === "gke" ? {} : { "nodefs.available": "10%" };
    expect(fix.kubeletConfiguration.evictionHard).toMatchObject({ "memory.available": threshold, ...disk });
  });

  test("it keeps the disk's thresholds and the reserved CPU", async () => {
    const kubeletConfig = configFile({ kubeReserved: { cpu: "70m", memory: "300Mi" } });
    const { fix } = await leak({ kubeletConfig, nodeMemory: 8 * GiB, systemMemory: GiB, predict: true, fix: true });
    expect(fix.kubeletConfiguration).toMatchObject({
      kubeReserved: { cpu: "70m", memory: "300Mi" },
      evictionHard: { "memory.available": "272Mi", "nodefs.available": "10%" },
    });
  });
});

describe("the plan", () => {
  async function plansOf(options, systemBytes) {
    const [stated, rates] = [await readLeakNode(options, () => {}), [20 * MiB]];
    const fixed = fixedNode(stated, systemBytes, rates);
    return planLeak({ stated, fixed, systemBytes, rates, diskIops: 100, affordableBytes: 4 * GiB }, VM_CAPABILITIES);
  }

  test("a node with an ample reservation runs at true size, with no control", async () => {
    expect(await plansOf({ preset: "gke-1.36", nodeMemory: TiB }, 2 * GiB)).toMatchObject({
      stated: [{ trigger: { kind: "live" }, node: { nodeMemoryBytes: TiB } }],
      fixed: [],
    });
  });

  test.each([64 * GiB, TiB, 4 * TiB])(
    "a node of %d bytes that may hang loses only the pods' share",
    async (nodeMemory) => {
      const {
        stated: [plan],
        fixed: [control],
      } = await plansOf({ preset: "eks", nodeMemory }, 2 * GiB);
      const { nodeMemoryBytes: guestBytes, podsLimitBytes, paging } = plan.node;
      expect(plan).toMatchObject({
        method: "cut-down",
        nodeMemoryBytes: nodeMemory,
        trigger: { control: control.workload },
      });
      expect([guestBytes - podsLimitBytes, control.node.nodeMemoryBytes]).toEqual([1465 * MiB, guestBytes]);
      expect(guestBytes).toBeLessThan(20 * GiB);
      const { scaleFactor } = watermarksOf(paging, guestBytes);
      expect(scaleFactor).toBeLessThanOrEqual(3000);
      expect((scaleFactor * guestBytes) / (10 * nodeMemory)).toBeCloseTo(1, 2);
    },
  );
});
