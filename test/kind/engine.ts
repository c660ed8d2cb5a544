import { spawn } from "node:child_process";
import { setMaxListeners } from "node:events";
import { readFileSync } from "node:fs";
import { afterAll, beforeAll, onTestFinished } from "vitest";
import { parse, stringify } from "yaml";
import { terminalProgress } from "../../src/cli/terminal-progress.ts";
import { Cleanup } from "../../src/host/cleanup.ts";
import { packagePath } from "../../src/host/paths.ts";
import { runProgram } from "../../src/host/programs.ts";
import { readClusterFile } from "../../src/provider/cluster-file.ts";
import { findFitEngine } from "../../src/provider/kind/kind-provider.ts";
import { stressImageName } from "../../src/provider/kind/stress-image.ts";
import { Helper } from "../../src/trial/helper.ts";
import { temporaryFile } from "../support/cli.ts";
import { startRig } from "./rig/rig.ts";

const signal = new AbortController().signal;
setMaxListeners(0, signal);

const LIST_SYSCTLS = `
  walk() {
    for one in "$1"*; do
      case "$one" in */conf/all | */conf/default | */neigh/default) ;; */conf/*/* | */neigh/*/*) ;; */conf/* | */neigh/*) continue ;; esac
      if [ -d "$one" ]; then walk "$one/"; elif [ -w "$one" ]; then echo "$one"; fi
    done
  }
  cd /proc/sys && walk ""`;

/** The user's own engine if it is fit, else the rig. */
export function useEngine() {
  const cleanup = new Cleanup();
  let place = { env: {}, settings: {} };
  let builderImage = "";
  let sysctlPaths = [];
  const inHostShell = (script) => [
    "run",
    "--rm",
    "--privileged",
    "--network=host",
    "--entrypoint=dash",
    builderImage,
    "-c",
    script,
  ];
  beforeAll(async () => {
    const shipped = await readClusterFile(packagePath("clusters/kind-worker.yaml"));
    const own = await findFitEngine(shipped, signal).catch(() => undefined);
    if (!own) place = await startRig({ progress: terminalProgress(process.stderr), signal }, cleanup);
    builderImage = place.settings.builderImage ?? shipped.builderImage;
  });
  afterAll(() => cleanup[Symbol.asyncDispose]());

  const env = () => ({ ...process.env, ...place.env });
  const docker = async (...words) => (await runProgram(["docker", ...words], { signal, env: env() })).trim();
  const lines = async (...words) => (await docker(...words)).split("\n").filter(Boolean);
  const startServe = (...options) => {
    const words = ["run", "--rm", "--interactive", "--privileged", ...options, stressImageName(builderImage), "serve"];
    const child = spawn("docker", words, { env: env() });
    onTestFinished(() => void child.stdin.end());
    return child;
  };
  return {
    env,
    docker,
    stressImage: () => stressImageName(builderImage),
    /** A shipped cluster file, with the rig's images where that is the engine. */
    clusterFile(name, more = {}) {
      const shipped = parse(readFileSync(packagePath(`clusters/${name}.yaml`), "utf8"));
      return temporaryFile(`${name}.yaml`, stringify({ ...shipped, ...place.settings, ...more }));
    },
    containersOf: (pid) => lines("ps", "--all", "--filter", `name=^oomlab-[0-9a-f]+-${pid}-`, "--format", "{{.Names}}"),
    volumes: () => lines("volume", "ls", "--quiet"),
    /** A container beside the cluster that sees the engine's kernel. It answers only as long as it lives. */
    async startBystander() {
      const child = startServe("--network=none");
      const bystander = new Helper({ input: child.stdin, output: child.stdout, signal });
      // The likeliest victim of all, should the engine's kernel run out.
      await bystander.setAdj(1, 1000);
      return bystander;
    },
    /** Reads and writes the engine's own sysctls and cgroups. */
    startInspector() {
      const child = startServe("--network=host", "--cgroupns=host", "--pid=host");
      const helper = new Helper({ input: child.stdin, output: child.stdout, signal });
      const cgroupOf = async (container) => {
        const [id, pid] = (await docker("inspect", "--format={{.Id}} {{.State.Pid}}", container)).split(" ");
        return new RegExp(`0::(.*${id}[^/]*)`).exec(await helper.readFile(`/proc/${pid}/cgroup`))[1];
      };
      const figureOf = async (cgroup, name) => Number(await helper.readFile(`/sys/fs/cgroup${cgroup}/memory.${name}`));
      return {
        helper,
        cgroupOf,
        figureOf,
        tcpMem: async () => (await helper.readFile("/proc/sys/net/ipv4/tcp_mem")).split(/\s+/).map(Number),
        /** Every writable sysctl that can be read, but for those of single network devices. */
        async sysctls() {
          if (sysctlPaths.length === 0) sysctlPaths = await lines(...inHostShell(LIST_SYSCTLS));
          const values = await Promise.all(
            sysctlPaths.map((path) => helper.readFile(`/proc/sys/${path}`).catch(() => undefined)),
          );
          return Object.fromEntries(sysctlPaths.map((path, index) => [path, values[index]]));
        },
        /** As `sysctl -w` does. */
        writeSysctl: (name, value) => docker(...inHostShell(`echo "${value}" >/proc/sys/${name}`)),
        kill: (pid) => docker(...inHostShell(`kill -9 ${pid}`).toSpliced(1, 0, "--pid=host")),
        reservedBytesOf: async (cgroup) =>
          Number(/^sock (\d+)/m.exec(await helper.readCgroupFile(cgroup, "memory.stat"))[1]),
        /** How often TCP has been short of memory since the engine booted. */
        async tcpPressures() {
          const [names, values] = (await helper.readFile("/proc/net/netstat"))
            .split("\n")
            .map((line) => line.split(" "));
          return Number(values[names.indexOf("TCPMemoryPressures")]);
        },
        pidsOf: async (name) =>
          (await helper.listProcesses()).filter((one) => one.name.startsWith(name)).map(({ pid }) => pid),
      };
    },
    /** Fetches 64 KiB from a container each second. On the rig, that is TCP in the engine's kernel. */
    startTransfer() {
      const child = startServe("--network=none");
      const source = new Helper({ input: child.stdin, output: child.stdout, signal });
      const fetches = [];
      const timer = setInterval(
        () =>
          fetches.push(
            source.readFile("/proc/kallsyms").then(
              ({ length }) => length,
              () => 0,
            ),
          ),
        1000,
      );
      const finish = () => {
        clearInterval(timer);
        return Promise.all(fetches);
      };
      onTestFinished(finish);
      return finish;
    },
  };
}
