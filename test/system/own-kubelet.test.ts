import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ensureBuilt } from "../../src/host/cache.ts";
import { fetchKubernetesPrograms, kubernetesPrograms } from "../../src/provider/vm/kubernetes-programs.ts";
import { oomlab, temporaryFolder } from "../support/cli.ts";
import { quietContext } from "../support/live-node.ts";
import { container, pod, workloadFile } from "../support/workloads.ts";

/** Its pod-level request earns `shared` a lower score than `plain`, unless the kubelet ignores it. */
function podLevelWorkload() {
  return workloadFile({
    node: { memory: "16Gi" },
    pods: [
      pod("shared", [container("app", "100Mi")], { resources: { requests: { memory: "8Gi" } } }),
      pod("plain", [container("app", "1Gi")]),
    ],
    usage: { "shared/app": "200Mi", "plain/app": "100Mi" },
    expect: { victim: ["plain/app"] },
  });
}

function kubernetes(version) {
  const build = (site) => fetchKubernetesPrograms(["kubelet", "kube-apiserver"], site, version);
  return ensureBuilt(
    { name: "kubernetes-under-test", activity: `Fetch ${version}`, settings: version, sources: [], build },
    quietContext,
  );
}

test("with their gate off, the kubelet's own scores ignore pod-level resources, and legacy's check says so", async () => {
  const args = [
    podLevelWorkload(),
    "--formula",
    "kubelet",
    "--formula",
    "legacy",
    "--feature-gates",
    "PodLevelResources=false",
    "--json",
  ];
  const { code, stdout, stderr } = await oomlab(args);
  expect(code, stderr).toBe(1);
  const [legacy, kubelet] = JSON.parse(stdout).results;
  expect(kubelet).toMatchObject({ formula: "kubelet", verdict: "violated", disagreements: [] });
  expect(kubelet.trials[0]).toMatchObject({
    victim: { container: "shared/app", oomScoreAdj: 994 },
    predicted: ["shared/app"],
  });
  expect(kubelet.trials[0].scoresMatch).toContain("legacy without pod-level resources");
  expect(legacy).toMatchObject({
    verdict: "held",
    disagreements: ["the kubelet made shared/app Burstable at 994, where legacy says Burstable at 500"],
  });
});

test("a kubelet from before the sidecar cap gives the scores that the model has for its version", async () => {
  const sidecar = container("proxy", "100Mi", undefined, { restartPolicy: "Always" });
  const path = workloadFile({
    node: { memory: "16Gi" },
    pods: [pod("web", [container("server", "4Gi")], { initContainers: [sidecar] })],
    usage: { "web/proxy": "50Mi", "web/server": "300Mi" },
    expect: { survives: ["web/proxy"] },
  });
  const { code, stdout, stderr } = await oomlab([path, "--formula", "kubelet", "--kubernetes", "1.31", "--json"]);
  expect(code, stderr).toBe(1);
  expect(JSON.parse(stdout).results[0].trials).toMatchObject([
    {
      modelAgrees: true,
      scoresMatch: expect.arrayContaining(["legacy"]),
      victim: { container: "web/proxy", oomScoreAdj: 994 },
      node: { kubelet: expect.stringContaining("v1.31.4") },
    },
  ]);
});

test("a kubelet that cannot talk to containerd gets that as its error", async () => {
  const bin = temporaryFolder();
  symlinkSync(join(await kubernetes("1.23.6"), "kubelet"), join(bin, "kubelet"));
  symlinkSync(
    join(await ensureBuilt(kubernetesPrograms("1.31"), quietContext), "kube-apiserver"),
    join(bin, "kube-apiserver"),
  );
  const { code, stderr } = await oomlab(["--node-memory", "4Gi", "--kubernetes-bin", bin]);
  expect([code, stderr]).toEqual([4, expect.stringContaining("this kubelet cannot work with the guest's containerd")]);
});
