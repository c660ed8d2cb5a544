import { readdirSync } from "node:fs";
import { mkdir, readdir, rename, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { packagePath } from "../../../src/host/paths.ts";
import { runProgram } from "../../../src/host/programs.ts";
import {
  BOOT_SCRIPT,
  BUSYBOX_PACKAGE,
  buildBootFiles,
  KERNEL_PACKAGE,
} from "../../../src/provider/guest/boot-files.ts";
import { fetchKubernetesPrograms, KUBERNETES_VERSION } from "../../../src/provider/vm/kubernetes-programs.ts";
import { fetchKubectl } from "../../support/kubectl.ts";
import { buildBuilderImage, buildNodeImage, SERVER_PROGRAMS } from "./images.ts";
import { commandIn, makeRoot } from "./roots.ts";

const RIG = packagePath("test/kind/rig");

/** The engine's disk and boot files, the two images to load into it, and a QEMU and a docker for the host. */
export function rigPart(stress) {
  const files = readdirSync(RIG, { recursive: true, withFileTypes: true }).filter(
    (entry) => entry.isFile() && entry.name !== "rig.ts",
  );
  return {
    name: "kind-rig",
    activity: "Build the kind test rig",
    settings: KUBERNETES_VERSION,
    sources: [BOOT_SCRIPT, ...files.map((entry) => join(entry.parentPath, entry.name)).sort()],
    async build(site) {
      const { output, work, signal } = site;
      const programs = join(work, "programs");
      await mkdir(programs);
      await fetchKubernetesPrograms(SERVER_PROGRAMS, { ...site, output: programs });
      await fetchKubectl({ ...site, output: programs, work: join(work, "client") });

      const root = await makeEngineRoot(site);
      await buildBootFiles(root, site);
      const shared = join(root, "usr/lib/modules/rig");
      await mkdir(shared);
      await buildNodeImage(site, { programs, stress, shared });
      await buildBuilderImage(site);
      await runProgram(
        ["/usr/sbin/mke2fs", "-q", "-t", "ext4", "-O", "^has_journal", "-d", root, join(output, "engine.img"), "12G"],
        { signal },
      );
      // Only a recent QEMU can give each of the guest's CPUs a thread, and kubeadm needs two.
      await rename(await makeRoot("tools", ["qemu-system-x86", "docker-cli"], site), join(output, "tools"));
    },
  };
}

async function makeEngineRoot(site) {
  const packages = [
    KERNEL_PACKAGE,
    BUSYBOX_PACKAGE,
    "systemd",
    "docker.io",
    "iptables",
    "kmod",
    "mount",
    "coreutils",
    "dash",
  ];
  const root = await makeRoot("engine", packages, site, join(RIG, "engine"));
  for (const name of ["iptables", "ip6tables"]) await symlink("xtables-nft-multi", join(root, "usr/sbin", name));
  await writeFile(join(root, "etc/resolv.conf"), "");
  await writeFile(join(root, "etc/hosts"), "127.0.0.1 localhost\n");
  const [kernel] = await readdir(join(root, "usr/lib/modules"));
  await runProgram([...commandIn(root, "kmod", "depmod"), "--basedir", root, kernel], { signal: site.signal });
  return root;
}
