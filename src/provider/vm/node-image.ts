import { join } from "node:path";
import { runProgram } from "../../host/programs.ts";
import { BUSYBOX_PACKAGE } from "../guest/boot-files.ts";
import { DEBIAN_BUILD_PACKAGES, DEBIAN_SUITE, unpackDebian } from "../guest/debian.ts";
import type { Recipe } from "../guest/recipes.ts";

/** crun, not runc: under emulation most of a trial goes into starting containers. */
const PACKAGES = [BUSYBOX_PACKAGE, "containerd", "crun", "containernetworking-plugins"];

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

/** It makes the disk of a node that can hang. A user's PATH often lacks /sbin. */
export const MKE2FS = "/sbin/mke2fs";

/** `root.tar`. */
export const nodeImage: Recipe = {
  needs: [...DEBIAN_BUILD_PACKAGES, { name: "e2fsprogs", provides: MKE2FS }],
  name: "node-image",
  activity: `Build the node image from Debian ${DEBIAN_SUITE}: ${PACKAGES.join(", ")}`,
  settings: [DEBIAN_SUITE, PACKAGES, ROOT_PATHS, LEFT_OUT],
  sources: [],
  async build({ output, work, signal }) {
    const root = join(work, "root");
    await unpackDebian({ suite: DEBIAN_SUITE, names: PACKAGES }, root, work, signal);
    const exclusions = LEFT_OUT.map((pattern) => `--exclude=${pattern}`);
    await runProgram(["tar", "-cf", join(output, "root.tar"), "--owner=0", "--group=0", ...exclusions, ...ROOT_PATHS], {
      signal,
      cwd: root,
    });
  },
};
