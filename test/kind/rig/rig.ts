import { mkdir, readFile, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { quote } from "zx/core";
import { installPackages, missingPackages } from "../../../src/host/apt.ts";
import { ensureBuilt } from "../../../src/host/cache.ts";
import { availableHostBytes } from "../../../src/host/memory.ts";
import { packagePath } from "../../../src/host/paths.ts";
import { findFreePort } from "../../../src/host/ports.ts";
import { runProgram } from "../../../src/host/programs.ts";
import { makeScratch } from "../../../src/host/scratch.ts";
import { tarOf } from "../../../src/host/tar.ts";
import { waitFor } from "../../../src/host/wait.ts";
import { chooseAccelerators } from "../../../src/provider/guest/accelerator.ts";
import { COMPILER_PACKAGES, cPrograms } from "../../../src/provider/guest/c-programs.ts";
import { DEBIAN_BUILD_PACKAGES } from "../../../src/provider/guest/debian.ts";
import { bootGuest } from "../../../src/provider/guest/guest.ts";
import { hostBytesOf, layOutMemory } from "../../../src/provider/guest/guest-memory.ts";
import { qemuCommand } from "../../../src/provider/guest/qemu-command.ts";
import { formatBytes, GiB } from "../../../src/util/quantity.ts";
import { ETCD_TAG } from "./images.ts";
import { rigPart } from "./rig-part.ts";
import { commandIn } from "./roots.ts";

const MEMORY = layOutMemory(6 * GiB, 6 * GiB);
export const LIFETIME_MINUTES = 80;
const NODE_IMAGE = "oomlab.invalid/rig-node:local";
const BUILDER_IMAGE = "oomlab.invalid/rig-builder:local";
const PATH = "ENV PATH=/usr/local/bin:/usr/sbin:/usr/bin";

/** Under emulation a leader misses its lease and exits. */
const NO_ELECTION = { extraArgs: { "leader-elect": "false" } };
const KUBEADM_PATCH = {
  kind: "ClusterConfiguration",
  etcd: { local: { imageTag: ETCD_TAG } },
  // Under emulation the API server can need more than kubeadm's four minutes to start.
  apiServer: { timeoutForControlPlane: "12m" },
  controllerManager: NO_ELECTION,
  scheduler: NO_ELECTION,
};

/** A Docker engine in a guest. Returns the environment that reaches it, and what a cluster file needs there. */
export async function startRig(context, cleanup) {
  if (availableHostBytes() < hostBytesOf(MEMORY))
    throw new Error(`the rig needs ${formatBytes(hostBytesOf(MEMORY))} of memory`);
  const mke2fs = { name: "e2fsprogs", provides: "/usr/sbin/mke2fs" };
  await installPackages(missingPackages([...DEBIAN_BUILD_PACKAGES, ...COMPILER_PACKAGES, mke2fs]), context);
  const compiled = await ensureBuilt(cPrograms, context);
  const rig = await ensureBuilt(rigPart(join(compiled, "stress")), context);
  const folders = { directory: await makeScratch(tmpdir(), cleanup), cPrograms: compiled };
  const [dockerPort, apiServerPort] = await Promise.all([findFreePort(), findFreePort()]);

  const layer = join(folders.directory, "enter.tar");
  const files = {
    busybox: await readFile(join(rig, "busybox")),
    init: await readFile(packagePath("test/kind/rig/enter-disk.sh")),
    "rig.env": `DOCKER_PORT=${dockerPort}\nAPI_PORT=${apiServerPort}\n`,
  };
  await writeFile(layer, await tarOf(files));
  const recentQemu = [
    ...commandIn("image/tools", "qemu-system-x86_64"),
    ...["qemu", "seabios"].flatMap((name) => ["-L", `image/tools/usr/share/${name}`]),
    ...["-drive", "file=image/engine.img,format=raw,if=virtio,snapshot=on,cache=unsafe"],
  ];
  const spec = {
    cpus: 2,
    memory: MEMORY,
    image: rig,
    layers: [layer],
    guestPorts: [dockerPort, apiServerPort],
    hostPorts: [],
  };
  // From 8.1 on, QEMU can safely give each CPU a thread.
  const commandFor = (...words) => [
    ...recentQemu,
    ...qemuCommand(...words)
      .slice(1)
      .map((word) => word.replace("thread=single", "thread=multi")),
  ];
  const guest = await bootGuest(
    spec,
    chooseAccelerators("auto", MEMORY.machineBytes),
    folders,
    context.signal,
    commandFor,
  );
  const stop = () => guest[Symbol.asyncDispose]();
  cleanup.defer(stop);
  setTimeout(stop, LIFETIME_MINUTES * 60_000).unref();

  const bin = join(folders.directory, "bin");
  await mkdir(bin);
  const docker = commandIn(join(rig, "tools"), "docker").map(quote).join(" ");
  await writeFile(join(bin, "docker"), `#!/bin/bash\nexec ${docker} "$@"\n`, { mode: 0o755 });
  const env = {
    PATH: bin + delimiter + process.env.PATH,
    DOCKER_HOST: `tcp://127.0.0.1:${dockerPort}`,
    DOCKER_CONFIG: folders.directory,
  };
  await context.progress.step("Start the rig's engine and load its images", () => loadImages(rig, env, guest));
  return {
    env,
    signal: guest.signal,
    settings: { image: NODE_IMAGE, builderImage: BUILDER_IMAGE, apiServerPort, kubeadmPatches: [KUBEADM_PATCH] },
  };
}

async function loadImages(rig, env, { signal, consoleTail }) {
  const docker = (words, limit = signal) =>
    runProgram(["docker", ...words], { signal: limit, env: { ...process.env, ...env } });
  await waitFor("the rig's engine", { seconds: 180, signal }, () =>
    docker(["version"], AbortSignal.timeout(5000)).catch(() => false),
  ).catch((error) => {
    throw new Error(`${error.message}\n${consoleTail()}`);
  });
  const changes = (...instructions) => instructions.flatMap((instruction) => ["--change", instruction]);
  const nodeChanges = changes(PATH, "ENV container=docker", 'ENTRYPOINT ["/usr/local/bin/entrypoint"]');
  await Promise.all([
    docker(["import", ...nodeChanges, join(rig, "node.tar"), NODE_IMAGE]),
    docker(["import", ...changes(PATH), join(rig, "builder.tar"), BUILDER_IMAGE]),
  ]);
}
