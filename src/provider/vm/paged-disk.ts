// The disk from which a node that can hang pages its programs.

import { copyFile, mkdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { runProgram } from "../../host/programs.ts";
import { PAGED_PODS, PROGRAM_BYTES } from "../../plan/paged-leak.ts";
import { MKE2FS } from "./node-image.ts";

const RUNTIME_PROGRAMS = ["usr/bin/containerd", "usr/bin/containerd-shim-runc-v2", "usr/bin/crun"];
const DISK_SIZE = "1G";

/** Returns the path of an ext4 image with the kubelet, the runtime and one program file for each pod. */
export async function makePagedDisk(
  { rootTar, kubelet, directory }: { rootTar: string; kubelet: string; directory: string },
  signal: AbortSignal,
): Promise<string> {
  const [files, image] = [join(directory, "disk"), join(directory, "disk.img")];
  await mkdir(files);
  await runProgram(["tar", "-xf", rootTar, ...RUNTIME_PROGRAMS], { signal, cwd: files });
  await copyFile(kubelet, join(files, "usr/bin/kubelet"));
  // mke2fs leaves a hole in place of zeros, and reading a hole costs no I/O.
  const program = Buffer.alloc(PROGRAM_BYTES, 1);
  for (let index = 0; index < PAGED_PODS; index += 1) await writeFile(join(files, `program-${index}`), program);
  await runProgram([MKE2FS, "-q", "-t", "ext4", "-b", "4096", "-O", "^has_journal", "-d", files, image, DISK_SIZE], {
    signal,
  });
  await rm(files, { recursive: true });
  return image;
}
