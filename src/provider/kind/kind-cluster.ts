import { writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { KubeConfig } from "@kubernetes/client-node";
import { parse } from "yaml";
import { Cleanup } from "../../host/cleanup.ts";
import { runProgram } from "../../host/programs.ts";
import { makeScratch } from "../../host/scratch.ts";
import { withTimeLimit } from "../../host/wait.ts";
import type { Context } from "../../util/progress.ts";
import type { KindSettings } from "../cluster-file.ts";
import type { KubeletSettings } from "../kubelet-settings.ts";
import { type Engine, runIn } from "./engine.ts";
import { recordSysctls } from "./engine-sysctls.ts";
import { explainFailedCreation } from "./failed-creation.ts";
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

/** A running kind cluster, whose one test node can be given any configuration. Disposing of it removes it. */
export interface KindCluster extends AsyncDisposable {
  /** The name of the test node, which is also the name of its container. */
  name: string;
  containers: string[];
  kubeConfig: KubeConfig;
  /** As kubeadm wrote it. */
  kubeletConfig: KubeletSettings;
}

export const KUBELET_CONFIG_PATH = "/var/lib/kubelet/config.yaml";
const START_SECONDS = 1200;
const PODS_SLICE = "kubelet-kubepods.slice";

export async function createKindCluster(
  settings: KindSettings,
  parts: KindParts,
  context: Context,
): Promise<KindCluster> {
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

  cleanup.use(await recordSysctls(engine, stressImage, context));
  cleanup.defer(() => removeOwned(engine, cluster));
  await progress.step("Create the kind cluster", async () => {
    await writeFile(configPath, kindConfig(settings, parts.probe.totalBytes));
    await kind("create", "cluster", "--config", configPath, "--kubeconfig", kubeconfigPath).catch(
      explainFailedCreation,
    );
  });
  await progress.step("Load the stress image", async () => {
    const archive = join(scratch, "stress.tar");
    await saveImage(engine, stressImage, archive, signal);
    await kind("load", "image-archive", archive, "--nodes", name);
  });
  // The kernel adds the swap that this very cgroup may use to its total, whatever the cgroups above allow.
  const script = `systemctl set-property --runtime ${PODS_SLICE} MemorySwapMax=0 && cat ${KUBELET_CONFIG_PATH}`;
  const kubeletConfig = parse(await runIn(engine, name, script, { signal }));

  const kubeConfig = new KubeConfig();
  kubeConfig.loadFromFile(kubeconfigPath);
  const owner = cleanup.move();
  return { name, containers, kubeConfig, kubeletConfig, [Symbol.asyncDispose]: () => owner.disposeAsync() };
}
