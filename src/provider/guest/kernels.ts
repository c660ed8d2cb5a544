import { existsSync, readFileSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { fingerprint } from "../../host/cache.ts";
import { LARGEST_NODE_BYTES } from "../../plan/capabilities.ts";
import { InputError } from "../../util/errors.ts";
import { GiB, MiB } from "../../util/quantity.ts";
import { listSome } from "../../util/spelling.ts";
import {
  BOOT_MODULES,
  BOOT_SCRIPT,
  BUSYBOX_PACKAGE,
  buildBootFiles,
  findKernelFiles,
  KERNEL_PACKAGE,
  type KernelFiles,
} from "./boot-files.ts";
import { DEBIAN_BUILD_PACKAGES, DEBIAN_SUITE, type DebianPackages, unpackDebian } from "./debian.ts";
import type { Recipe } from "./recipes.ts";

/** A kernel that guests can boot. Its recipe makes `kernel`, `initrd`, and a `busybox` that also runs on the host. */
export interface GuestKernel {
  /** For a result's key. The default kernel has none. */
  version?: string;
  recipe: Recipe;
  /** From Linux 6.7 on, the page structures of huge pages that are reserved at boot are never written. */
  reservesWithoutWriting: boolean;
  /** The most that it takes for its code and tables. The balloon takes back the rest, which costs time. */
  ownBytes: number;
}

const DEFAULT_VERSION = "6.12";
const DEBIAN_KERNELS = new Map<string, DebianPackages>([
  ["6.1", { suite: "bookworm", names: [KERNEL_PACKAGE, BUSYBOX_PACKAGE] }],
  [DEFAULT_VERSION, { suite: DEBIAN_SUITE, names: [KERNEL_PACKAGE, BUSYBOX_PACKAGE] }],
  [
    "latest",
    { suite: DEBIAN_SUITE, names: [`${KERNEL_PACKAGE}/${DEBIAN_SUITE}-backports`, BUSYBOX_PACKAGE], backports: true },
  ],
]);
/** Where every page structure is written, the boot takes time and host memory in proportion to the machine. */
const LARGEST_WRITTEN_MACHINE_BYTES = 16 * GiB;
const DEFAULT_KERNEL_BYTES = 96 * MiB;
const OTHER_KERNEL_BYTES = 256 * MiB;

/** Offsets in the header of the x86 boot protocol. */
const SIGNATURE_OFFSET = 0x202;
const VERSION_POINTER_OFFSET = 0x20e;
const VERSION_POINTER_BASE = 0x200;

export const DEFAULT_KERNEL: GuestKernel = { ...chooseKernel(DEFAULT_VERSION), version: undefined };

export function isShippedKernel(version: string): boolean {
  return DEBIAN_KERNELS.has(version);
}

export function largestMachineBytes({ reservesWithoutWriting }: GuestKernel): number {
  return reservesWithoutWriting ? LARGEST_NODE_BYTES : LARGEST_WRITTEN_MACHINE_BYTES;
}

/** Reads `--kernel` values, and returns each kernel once. */
export function chooseKernels(choices: readonly string[] = []): [GuestKernel, ...GuestKernel[]] {
  const byVersion = new Map(choices.map(chooseKernel).map((kernel) => [kernel.version, kernel]));
  const [first = DEFAULT_KERNEL, ...others] = byVersion.values();
  return [first, ...others];
}

function chooseKernel(version: string): GuestKernel {
  const packages = DEBIAN_KERNELS.get(version);
  if (!packages) return ownKernel(version);
  const activity = `Fetch Linux ${version} from Debian ${packages.suite}${packages.backports ? "'s backports" : ""}`;
  return {
    version,
    recipe: { ...recipeOf(version, activity, packages), isLatest: packages.backports },
    reservesWithoutWriting: version !== "6.1",
    ownBytes: version === DEFAULT_VERSION ? DEFAULT_KERNEL_BYTES : OTHER_KERNEL_BYTES,
  };
}

/** It goes by a digest, so that two builds never count as one and no result has the user's path. */
function ownKernel(path: string): GuestKernel {
  if (!existsSync(path))
    throw new InputError(`--kernel: "${path}" is neither a path nor one of ${[...DEBIAN_KERNELS.keys()].join(", ")}`);
  const files = statSync(path).isDirectory()
    ? findKernelFiles(resolve(path))
    : { images: [resolve(path)], modules: [] };
  const [image, ...others] = files.images;
  if (!image || others.length > 0)
    throw new InputError(
      `--kernel: ${path} must hold one bzImage or vmlinuz, and has ${listSome(files.images) || "none"}`,
    );
  const [major = 0, minor = 0] = readRelease(image)
    .split(".")
    .map((part) => Number.parseInt(part, 10));
  const version = `own-${fingerprint(null, [image, ...files.modules]).slice(0, 8)}`;
  const busybox = { suite: DEBIAN_SUITE, names: [BUSYBOX_PACKAGE] };
  return {
    version,
    recipe: recipeOf(version, "Make the boot files for your kernel", busybox, files),
    reservesWithoutWriting: major > 6 || (major === 6 && minor >= 7),
    ownBytes: OTHER_KERNEL_BYTES,
  };
}

function readRelease(image: string): string {
  const bytes = readFileSync(image);
  if (bytes.toString("latin1", SIGNATURE_OFFSET, SIGNATURE_OFFSET + 4) !== "HdrS")
    throw new InputError(`--kernel: ${image} is not a bzImage. A build has it at arch/x86/boot/bzImage`);
  const start = VERSION_POINTER_BASE + bytes.readUInt16LE(VERSION_POINTER_OFFSET);
  return bytes.toString("latin1", start, bytes.indexOf(0, start));
}

function recipeOf(version: string, activity: string, packages: DebianPackages, own?: KernelFiles): Recipe {
  return {
    name: `linux-${version}`,
    activity,
    needs: DEBIAN_BUILD_PACKAGES,
    settings: [packages, BOOT_MODULES],
    sources: [BOOT_SCRIPT],
    async build(site) {
      const root = join(site.work, "root");
      await unpackDebian(packages, root, site.work, site.signal);
      await buildBootFiles(root, site, own);
    },
  };
}
