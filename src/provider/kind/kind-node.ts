import { writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { KubeConfig } from "@kubernetes/client-node";
import { Cleanup } from "../../host/cleanup.ts";
import { lastLines } from "../../host/log-tail.ts";
import { runProgram } from "../../host/programs.ts";
import { makeScratch } from "../../host/scratch.ts";
import { withTimeLimit } from "../../host/wait.ts";
import type { TestNodeConfig } from "../../plan/node-config.ts";
import { messageOf } from "../../util/errors.ts";
import type { Context } from "../../util/progress.ts";
import { formatBytes } from "../../util/quantity.ts";
import type { KindSettings } from "../cluster-file.ts";
import type { TestNode } from "../provider.ts";
import { docker, type Engine } from "./engine.ts";
import { explainFailedCreation } from "./failed-creation.ts";
import { nodeLimitBytes } from "./fitness.ts";
import { kindConfig } from "./kind-config.ts";
import { makeOwnedName, removeOwned } from "./ownership.ts";
import type { KernelProbe } from "./probe.ts";
import { saveImage } from "./stress-image.ts";

export interface KindParts {
  engine: Engine;
  probe: KernelProbe;
  kind: string;
  stressImage: string;
}

const START_SECONDS = 1200;
const PODS_SLICE = "kubelet-kubepods.slice";

export async function startKindNode(
  settings: KindSettings,
  { node, podCount }: { node: TestNodeConfig; podCount: number },
  parts: KindParts,
  context: Context,
): Promise<TestNode> {
  const { engine, stressImage } = parts;
  const { progress } = context;
  const signal = withTimeLimit("kind to create the cluster", { seconds: START_SECONDS, signal: context.signal });
  await using cleanup = new Cleanup();
  const scratch = await makeScratch(tmpdir(), cleanup);
  const [configPath, kubeconfigPath] = [join(scratch, "kind.yaml"), join(scratch, "kubeconfig")];
  const cluster = makeOwnedName();
  const containers = [`${cluster}-control-plane`, ...(settings.worker ? [`${cluster}-worker`] : [])];
  const name = containers.at(-1) ?? cluster;
  const kind = (...words: string[]): Promise<string> =>
    runProgram([parts.kind, ...words, "--name", cluster], {
      signal,
      env: { ...engine.env, TMPDIR: scratch, KUBECONFIG: kubeconfigPath },
    });

  cleanup.defer(() => removeOwned(engine, cluster));
  await progress.step("Create the kind cluster", async () => {
    await writeFile(configPath, kindConfig(settings, node, parts.probe.totalBytes));
    await kind("create", "cluster", "--config", configPath, "--kubeconfig", kubeconfigPath).catch(
      explainFailedCreation,
    );
  });
  await progress.step("Load the stress image", async () => {
    const archive = join(scratch, "stress.tar");
    await saveImage(engine, stressImage, archive, signal);
    await kind("load", "image-archive", archive, "--nodes", name);
  });
  await progress.step(`Limit the pods to ${formatBytes(settings.memory)}`, async () => {
    const limit = String(nodeLimitBytes(settings, podCount));
    await docker(
      engine,
      ["update", "--memory", limit, "--memory-swap", limit, "--restart", "no", ...containers],
      signal,
    );
    // The kernel adds the swap that this very cgroup may use to its total, whatever the cgroups above allow.
    await docker(
      engine,
      ["exec", name, "systemctl", "set-property", "--runtime", PODS_SLICE, "MemorySwapMax=0"],
      signal,
    );
  });

  const kubeConfig = new KubeConfig();
  kubeConfig.loadFromFile(kubeconfigPath);
  const containerId = (await docker(engine, ["inspect", "--format", "{{.Id}}", name], signal)).trim();
  const owner = cleanup.move();
  return {
    name,
    kubeConfig,
    stressImage,
    platform: `kind on Docker ${engine.info.ServerVersion}`,
    isolation: { containerId },
    signal: context.signal,
    logTail: () => readKubeletLog(engine, name),
    [Symbol.asyncDispose]: () => owner[Symbol.asyncDispose](),
  };
}

const LOG_TIMEOUT_MS = 20_000;

function readKubeletLog(engine: Engine, node: string): Promise<string> {
  const command = ["exec", node, "journalctl", "--unit", "kubelet", "--lines", "10", "--output", "cat"];
  return docker(engine, command, AbortSignal.timeout(LOG_TIMEOUT_MS)).then(lastLines, messageOf);
}
