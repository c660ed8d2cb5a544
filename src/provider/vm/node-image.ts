import { join } from "node:path";
import type { Part } from "../../host/cache.ts";
import { runProgram } from "../../host/programs.ts";
import { BOOT_MODULES, BOOT_PACKAGES, BOOT_SCRIPT, buildBootFiles } from "./boot-files.ts";
import { DEBIAN_SUITE, unpackDebian } from "./debian.ts";

/** crun, not runc: under emulation most of a trial goes into starting containers. */
const PACKAGES = [...BOOT_PACKAGES, "containerd", "crun", "containernetworking-plugins"];

/** The guest keeps its whole root in memory, so it gets only what a node runs. */
const ROOT_PATHS = [
  "usr/bin/busybox",
  "usr/bin/containerd",
  "usr/bin/containerd-shim-runc-v2",
  "usr/bin/crun",
  "usr/bin/ctr",
  "usr/lib/cni/loopback",
  "usr/lib/x86_64-linux-gnu",
  "usr/lib64",
];
const LEFT_OUT = ["gconv", "systemd", "libcrypto*", "libssl*", "xtables"];

/** `kernel`, `initrd`, `root.tar`, and a `busybox` that also runs on the host. */
export const nodeImage: Part = {
  name: "node-image",
  activity: `Build the node image from Debian ${DEBIAN_SUITE}: ${PACKAGES.join(", ")}`,
  settings: [DEBIAN_SUITE, PACKAGES, ROOT_PATHS, LEFT_OUT, BOOT_MODULES],
  sources: [BOOT_SCRIPT],
  async build(site) {
    const { output, work, signal } = site;
    const root = join(work, "root");
    await unpackDebian(PACKAGES, root, work, signal);
    await buildBootFiles(root, site);
    const exclusions = LEFT_OUT.map((pattern) => `--exclude=${pattern}`);
    await runProgram(["tar", "-cf", join(output, "root.tar"), "--owner=0", "--group=0", ...exclusions, ...ROOT_PATHS], {
      signal,
      cwd: root,
    });
  },
};
