import { copyFile, mkdir, readdir } from "node:fs/promises";
import { basename, join } from "node:path";
import type { BuildSite } from "../../host/cache.ts";
import { packagePath } from "../../host/paths.ts";
import { runProgram } from "../../host/programs.ts";
import { MachineError } from "../../util/errors.ts";

export const BOOT_PACKAGES = ["linux-image-cloud-amd64", "busybox-static"];
export const BOOT_SCRIPT = packagePath("src/provider/vm/guest/boot.sh");
/** In the order in which they load. */
export const BOOT_MODULES = ["virtio_balloon", "virtio_blk", "failover", "net_failover", "virtio_net", "overlay"];

/** Makes `kernel`, `initrd` and `busybox` from a root that has the boot packages. */
export async function buildBootFiles(root: string, { output, work, signal }: BuildSite): Promise<void> {
  const busybox = join(output, "busybox");
  await copyFile(join(root, "usr/bin/busybox"), busybox);
  await copyFile(await findFile(join(root, "boot"), "vmlinuz-"), join(output, "kernel"));

  const initrd = join(work, "initrd");
  await mkdir(join(initrd, "modules"), { recursive: true });
  await copyFile(busybox, join(initrd, "busybox"));
  await copyFile(BOOT_SCRIPT, join(initrd, "init"));
  await runProgram([busybox, "chmod", "755", "init"], { signal, cwd: initrd });
  for (const [index, module] of BOOT_MODULES.entries()) {
    const packed = join(initrd, "modules", `${index}-${module}.ko.xz`);
    await copyFile(await findFile(join(root, "usr/lib/modules"), `${module}.ko.xz`), packed);
    await runProgram([busybox, "unxz", packed], { signal });
  }
  const input = (await readdir(initrd, { recursive: true })).sort().join("\n");
  await runProgram([busybox, "cpio", "-o", "-H", "newc", "-R", "0:0", "-F", join(output, "initrd")], {
    signal,
    cwd: initrd,
    input,
  });
}

async function findFile(directory: string, prefix: string): Promise<string> {
  const found = (await readdir(directory, { recursive: true })).find((path) => basename(path).startsWith(prefix));
  if (!found) throw new MachineError(`Debian's kernel package has no ${prefix}`);
  return join(directory, found);
}
