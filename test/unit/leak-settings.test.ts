import { describe, expect, test } from "vitest";
import { stringify } from "yaml";
import { readKubeletFile } from "../../src/analysis/leak/kubelet-file.ts";
import { readPreset, readPresetFile } from "../../src/analysis/leak/presets.ts";
import { listShipped } from "../../src/input/shipped.ts";
import { InputError } from "../../src/util/errors.ts";
import { GiB, MiB, TiB } from "../../src/util/quantity.ts";
import { reservedBytesOf, thresholdsOf } from "../../src/workload/kubelet-memory.ts";
import { oomlab, temporaryFile } from "../support/cli.ts";

async function reservedMiB(choice, capacityBytes, maxPods = 110) {
  return reservedBytesOf((await readPreset(choice, { capacityBytes, maxPods })).kubelet) / MiB;
}

describe("presets", () => {
  test.each([
    ["eks", [1465, 1465, 1465], 100, 0],
    ["bottlerocket", [1465, 1465, 1465], 100, 1],
    ["gke-1.36", [1843, 5612, 27894], 100, 0],
    ["gke-1.37", [1843, 2150, 2150], 100, 0],
    ["aks", [2048, 2250, 2250], 100, 0],
    ["openshift", [1024, 4096, 26624], 100, 0],
    ["talos", [384, 384, 384], 100, 3],
    ["k3s", [0, 0, 0], 0, 0],
    ["kubeadm", [0, 0, 0], 100, 0],
  ])("%s reserves %j MiB of 8Gi, 64Gi and 1Ti", async (name, totals, thresholdMiB, notReproducedCount) => {
    expect(await Promise.all([8 * GiB, 64 * GiB, TiB].map((bytes) => reservedMiB(name, bytes)))).toEqual(totals);
    const { kubelet, notReproduced } = await readPreset(name, { capacityBytes: 8 * GiB });
    expect(thresholdsOf(kubelet, 7 * GiB).hardBytes).toBe(thresholdMiB * MiB);
    expect(notReproduced).toHaveLength(notReproducedCount);
  });

  test("the number of pods is the caller's, or else the platform's", async () => {
    expect((await reservedMiB("eks", 8 * GiB, 29)) * MiB).toBe(601882624);
    expect(await readPreset("aks", { capacityBytes: 64 * GiB })).toMatchObject({
      maxPods: 250,
      kubelet: { kubeReserved: { memory: 5050 * MiB } },
    });
  });

  test.each([
    ["gke-1.36", 0.6, 255],
    ["openshift", 16.9, 1024],
    ["openshift", 17, 2048],
    ["openshift", 33, 3072],
    ["openshift", 128, 8192],
    ["openshift", 158, 8192],
    ["openshift", 160, 9216],
  ])("%s at %d GiB reserves %d MiB", async (name, size, expected) => {
    expect(await reservedMiB(name, Math.round(size * GiB))).toBe(expected);
  });

  test("gke means the newest version", async () => {
    expect(await reservedMiB("gke", 64 * GiB)).toBe(2150);
    expect((await readPreset("gke", { capacityBytes: GiB })).source).toContain("gke-1.37");
  });

  test("each is listed, and has a source, a date and a place for the fix", async () => {
    const { presets } = JSON.parse((await oomlab(["list", "--json"])).stdout);
    expect(presets).toHaveLength(9);
    for (const { name, path } of listShipped("preset")) {
      const { description, sources, date, whereToApply } = await readPresetFile(path);
      expect(presets).toContainEqual({ name, description });
      expect([description, sources[0], date, whereToApply].filter(Boolean)).toHaveLength(4);
    }
  });

  test("a user's file is a preset", async () => {
    const path = temporaryFile("own.yaml", "systemReserved: { base: 100Mi, perPod: 1Mi, brackets: [{ percent: 50 }] }");
    expect(await reservedMiB(path, 2 * GiB, 10)).toBe(1134);
  });

  test.each([
    ["kubeReserved: { perpod: 1Mi }", "perPod"],
    ["kubeReserved: { roundTo: 0 }", "roundTo"],
    ["kubeReserved: { brackets: [{ percent: 2 }, { upTo: 4Gi, percent: 25 }] }", "brackets"],
    ["kubelet: { evictionSoft: { memory.available: 1Gi } }", "evictionSoftGracePeriod"],
  ])("%s is refused", async (text, named) => {
    await expect(reservedMiB(temporaryFile("own.yaml", text), GiB)).rejects.toThrow(named);
  });
});

describe("kubelet files", () => {
  const read = (...documents) =>
    readKubeletFile(temporaryFile("kubelet.yaml", documents.map((one) => stringify(one)).join("---\n")));
  const fields = { kubeReserved: { memory: "1Gi" }, evictionHard: { "memory.available": "200Mi" }, maxPods: 58 };
  const configuration = { kind: "KubeletConfiguration", ...fields };
  const printed = {
    syncFrequency: "1m0s",
    oomScoreAdj: -999,
    cgroupsPerQOS: true,
    maxOpenFiles: 1000000,
    memoryManagerPolicy: "None",
    memorySwap: {},
    memoryThrottlingFactor: 0.9,
    memoryReservationPolicy: "None",
    evictionPressureTransitionPeriod: "5m0s",
  };

  test.each([
    ["a KubeletConfiguration", [configuration]],
    ["a fragment with nulls", [{ ...fields, systemReserved: null, evictionMaxPodGracePeriod: null }]],
    ["part of /configz", [{ kubeletconfig: fields }]],
    ["a kubeadm file", [{ kind: "InitConfiguration" }, configuration, { kind: "KubeProxyConfiguration" }]],
    ["kubeadm's ConfigMap", [{ kind: "ConfigMap", data: { kubelet: stringify(configuration) } }]],
    ["a NodeConfig", [{ kind: "NodeConfig", spec: { kubelet: { config: fields, flags: ["--node-labels=a=b"] } } }]],
    ["OpenShift's list", [{ kind: "List", items: [{ kind: "KubeletConfig", spec: { kubeletConfig: fields } }] }]],
    ["a Talos patch", [{ machine: { kubelet: { extraConfig: fields } } }]],
  ])("%s gives only what it states", async (_, documents) => {
    expect(await read(...documents)).toStrictEqual({
      source: expect.stringContaining("kubelet.yaml"),
      maxPods: 58,
      kubelet: { kubeReserved: { memory: GiB }, evictionHard: { "memory.available": 200 * MiB } },
      notReproduced: [],
    });
  });

  test("the defaults in /configz are all reproduced", async () => {
    const kubeletconfig = { ...printed, ...fields, enforceNodeAllocatable: ["pods"] };
    const settings = await readKubeletFile(temporaryFile("configz.json", JSON.stringify({ kubeletconfig })));
    expect(settings.notReproduced).toEqual([]);
    expect(settings.limitsPods).toBeUndefined();
    expect(reservedBytesOf(settings.kubelet)).toBe(GiB);
  });

  test("what a whole /configz leaves out is empty, even over a preset", async () => {
    const { kubelet, limitsPods } = await read({ kubeletconfig: printed });
    const merged = { ...(await readPreset("eks", { capacityBytes: 8 * GiB })).kubelet, ...kubelet };
    expect([reservedBytesOf(merged), thresholdsOf(merged, GiB).hardBytes, limitsPods]).toEqual([0, 0, false]);
  });

  test.each([
    [{ enforceNodeAllocatable: [] }, { limitsPods: false }],
    [{ enforceNodeAllocatable: ["none"] }, { limitsPods: false }],
    [{ enforceNodeAllocatable: ["kube-reserved-compressible"] }, { limitsPods: false }],
    [{ cgroupsPerQOS: false }, { limitsPods: false }],
    [{ singleProcessOOMKill: true }, { groupKill: false }],
    [{ singleProcessOOMKill: false }, { groupKill: true }],
  ])("%j gives %j", async (stated, expected) => {
    expect(await read(stated)).toEqual({ source: expect.any(String), kubelet: {}, notReproduced: [], ...expected });
  });

  test.each([
    [{ memorySwap: { swapBehavior: "LimitedSwap" } }, 1],
    [{ memorySwap: { swapBehavior: "NoSwap" }, failSwapOn: false }, 0],
    [{ enforceNodeAllocatable: ["pods", "kube-reserved", "system-reserved"] }, 2],
    [{ enforceNodeAllocatable: ["pods", "system-reserved-compressible"], systemReservedCgroup: "/system.slice" }, 0],
    [{ featureGates: { MemoryQoS: true } }, 1],
    [{ memoryThrottlingFactor: 0.9 }, 1],
    [{ memoryThrottlingFactor: 0.9, featureGates: { MemoryQoS: false } }, 0],
    [{ memoryReservationPolicy: "TieredReservation" }, 1],
    [{ kernelMemcgNotification: true }, 1],
    [{ kernelMemcgNotification: true, failCgroupV1: true }, 0],
    [{ memoryManagerPolicy: "Static" }, 1],
    [{ qosReserved: { memory: "50%" } }, 1],
    [{ oomScoreAdj: 0 }, 1],
  ])("%j has %d settings that no trial reproduces", async (stated, count) => {
    expect((await read(stated)).notReproduced).toHaveLength(count);
  });

  test.each([
    [[{ kubereserved: { memory: "1Gi" } }], "kubeReserved"],
    [[{ ...configuration, "eviction-soft-grace-period": {} }], "evictionSoftGracePeriod"],
    [[{ ...configuration, hardEvictionThreshold: {} }], "hardEvictionThreshold"],
    [[{ ...configuration, systemReserved: null, memory: "1Gi" }], "memory"],
    [[{ evictionHard: { memoryAvailable: "1Gi" } }], "memory.available"],
    [[{ kubeReserved: { memory: "1GB" } }], "kubeReserved.memory"],
    [[{ enforceNodeAllocatable: ["pod"] }], "enforceNodeAllocatable[0]"],
    [[{ kind: "NodeConfig", spec: { kubelet: { config: fields, flags: ["--system-reserved=memory=1Gi"] } } }], "flags"],
    [[{ nodeRegistration: { kubeletExtraArgs: [{ name: "eviction-hard" }] } }, configuration], "kubeletExtraArgs"],
    [[{ kind: "KubeletConfig", spec: { autoSizingReserved: true, kubeletConfig: fields } }], "autoSizingReserved"],
    [[configuration, configuration], "kubelet.yaml:8"],
    [[{ kind: "Pod" }], "configz"],
    [[], "configz"],
  ])("%j is refused, naming %s", async (documents, named) => {
    const error = await read(...documents).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(InputError);
    expect(error.message).toContain(named);
  });
});
