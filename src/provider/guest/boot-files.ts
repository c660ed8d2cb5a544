import { readdirSync } from "node:fs";
import { copyFile, mkdir, readdir } from "node:fs/promises";
import { basename, join } from "node:path";
import type { BuildSite } from "../../host/cache.ts";
import { packagePath } from "../../host/paths.ts";
import { runProgram } from "../../host/programs.ts";

export const KERNEL_PACKAGE = "linux-image-cloud-amd64";
export const BUSYBOX_PACKAGE = "busybox-static";
export const BOOT_SCRIPT = packagePath("src/provider/guest/boot.sh");
/** In the order in which they load. `boot.sh` loads those of a node only in a guest that has a network. */
export const BOOT_MODULES = {
  all: [
    "virtio_ring",
    "virtio",
    "virtio_pci_modern_dev",
    "virtio_pci_legacy_dev",
    "virtio_pci",
    "virtio_balloon",
    "virtio_blk",
    "virtio_console",
  ],
  node: ["failover", "net_failover", "virtio_net", "overlay"],
};

/** A kernel, and those of the boot modules that are not built into it. */
export interface KernelFiles {
  images: string[];
  modules: string[];
}

/** In an unpacked package or a build tree. */
export function findKernelFiles(directory: string): KernelFiles {
  const files = readdirSync(directory, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const matching = (pattern: RegExp): string[] =>
    files
      .filter(({ name }) => pattern.test(name))
      .map(({ parentPath, name }) => join(parentPath, name))
      .sort();
  return {
    images: matching(/^(bzImage|vmlinuz(-.*)?)$/),
    modules: matching(new RegExp(`^(${Object.values(BOOT_MODULES).flat().join("|")})\\.ko(\\.xz)?$`)),
  };
}

/** Makes `kernel`, `initrd` and `busybox`. `root` has Debian's busybox. */
export async function buildBootFiles(
  root: string,
  { output, work, signal }: BuildSite,
  { images: [image = ""], modules }: KernelFiles = findKernelFiles(root),
): Promise<void> {
  const busybox = join(output, "busybox");
  await copyFile(join(root, (await readdir(root)).includes("bin") ? "bin" : "usr/bin", "busybox"), busybox);
  await copyFile(image, join(output, "kernel"));

  const initrd = join(work, "initrd");
  for (const [group, names] of Object.entries(BOOT_MODULES)) {
    await mkdir(join(initrd, "modules", group), { recursive: true });
    for (const [index, name] of names.entries()) {
      const found = modules.find((path) => basename(path).startsWith(`${name}.ko`));
      if (!found) continue;
      const copy = join(initrd, "modules", group, `${index}-${basename(found)}`);
      await copyFile(found, copy);
      if (copy.endsWith(".xz")) await runProgram([busybox, "unxz", copy], { signal });
    }
  }
  await copyFile(busybox, join(initrd, "busybox"));
  await copyFile(BOOT_SCRIPT, join(initrd, "init"));
  await runProgram([busybox, "chmod", "755", "init"], { signal, cwd: initrd });
  const input = (await readdir(initrd, { recursive: true })).sort().join("\n");
  await runProgram([busybox, "cpio", "-o", "-H", "newc", "-R", "0:0", "-F", join(output, "initrd")], {
    signal,
    cwd: initrd,
    input,
  });
}
