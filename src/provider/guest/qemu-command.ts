import { LOOPBACK } from "../../host/ports.ts";
import { KiB } from "../../util/quantity.ts";
import type { Accelerator } from "./accelerator.ts";
import { QEMU } from "./accelerator.ts";
import type { GuestMemory } from "./guest-memory.ts";

export interface GuestSpec {
  cpus: number;
  memory: GuestMemory;
  /** The folder with `kernel`, `initrd` and `busybox`. */
  image: string;
  /** Tar archives that the guest unpacks, in order, into its root. */
  layers: string[];
  /** Ports of the guest that the host's loopback offers under the same number. */
  guestPorts: number[];
  /** The ports of the host's loopback that the guest reaches at `HOST_ADDRESS`. It reaches nothing else. */
  hostPorts: number[];
  /** How many virtio serial ports connect it to oomlab, numbered from 1. */
  channelCount?: number;
  /** The image of a disk that the guest finds after its layers. */
  disk?: string;
}

export const GUEST_ADDRESS = "10.0.2.15";
export const HOST_ADDRESS = "10.0.2.100";
/** Names in QEMU's own folder. Its options give commas and spaces a meaning, so no user's path goes into them. */
export const IMAGE_LINK = "image";
export const CONSOLE_FILE = "console.log";
export const SWAP_FILE = "swap.img";
export const DISK_LINK = "disk";
const FIRST_CHANNEL_DESCRIPTOR = 3;
export const layerLink = (index: number): string => `layer-${index}.tar`;

export function qemuCommand(spec: GuestSpec, accelerator: Accelerator): string[] {
  const size = `${spec.memory.machineBytes / KiB}K`;
  return [
    [QEMU, "-nodefaults", "-no-user-config", "-no-reboot", "-display", "none"],
    [...processorOptions(accelerator), "-smp", String(spec.cpus)],
    // With SMM, KVM would keep its records of the guest's memory twice.
    ["-machine", "q35,memory-backend=memory,sata=off,smbus=off,smm=off", "-m", size],
    ["-object", `memory-backend-ram,id=memory,size=${size},reserve=off`],
    ["-device", "virtio-balloon-pci"],
    networkOptions(spec),
    channelOptions(spec),
    spec.layers.flatMap((_, index) => ["-drive", `file=${layerLink(index)},format=raw,if=virtio,readonly=on`]),
    spec.memory.swapBytes > 0 ? ["-drive", `file=${SWAP_FILE},format=raw,if=virtio,cache=unsafe`] : [],
    spec.disk ? ["-drive", `file=${DISK_LINK},id=${DISK_LINK},format=raw,if=virtio,cache=unsafe`] : [],
    // The monitor is a pipe to oomlab, so nobody else can reach it.
    ["-qmp", "stdio", "-serial", `file:${CONSOLE_FILE}`],
    ["-kernel", `${IMAGE_LINK}/kernel`, "-initrd", `${IMAGE_LINK}/initrd`, "-append", kernelArguments(spec)],
  ].flat();
}

function networkOptions({ guestPorts, hostPorts }: GuestSpec): string[] {
  const forwards = [
    ...guestPorts.map((port) => `hostfwd=tcp:${LOOPBACK}:${port}-${GUEST_ADDRESS}:${port}`),
    ...hostPorts.map((port) => `guestfwd=tcp:${HOST_ADDRESS}:${port}-cmd:${IMAGE_LINK}/busybox nc ${LOOPBACK} ${port}`),
  ];
  if (forwards.length === 0) return [];
  const network = ["user,id=network,restrict=on,ipv6=off", ...forwards].join(",");
  return ["-netdev", network, "-device", "virtio-net-pci,netdev=network,romfile="];
}

/** QEMU inherits each as one end of a socket pair, so nobody else can reach it. */
function channelOptions({ channelCount = 0 }: GuestSpec): string[] {
  const ports = Array.from({ length: channelCount }, (_, index) => [
    ...["-chardev", `socket,id=channel${index},fd=${FIRST_CHANNEL_DESCRIPTOR + index}`],
    ...["-device", `virtserialport,chardev=channel${index},nr=${index + 1}`],
  ]);
  return channelCount > 0 ? ["-device", `virtio-serial-pci,max_ports=${channelCount + 1}`, ...ports.flat()] : [];
}

function processorOptions(accelerator: Accelerator): string[] {
  if (accelerator === "kvm") return ["-accel", "kvm", "-cpu", "host,host-phys-bits=on"];
  // With a thread for each CPU, QEMU 7.2 can run stale code while the kernel patches itself, and the guest panics.
  // Emulated vector instructions make newer models several times slower at clearing pages.
  return ["-accel", "tcg,thread=single,tb-size=384", "-cpu", "Nehalem,+rdrand,+pdpe1gb,phys-bits=46"];
}

function kernelArguments({ memory, guestPorts }: GuestSpec): string {
  const { giganticPages, totalBytes, workingBytes, swapBytes } = memory;
  return [
    "console=ttyS0 loglevel=3 panic=-1 log_buf_len=4M",
    `hugetlb_free_vmemmap=on hugepagesz=1G hugepages=${giganticPages}`,
    // These tables would grow with the guest's size, and the host would pay for them.
    "dhash_entries=65536 ihash_entries=65536 swiotlb=noforce",
    // Hardening and self-tests only cost time in a guest that runs nothing but oomlab's programs.
    "mitigations=off init_on_alloc=0 norandmaps rodata=off cryptomgr.notests no_timer_check tsc=reliable",
    "transparent_hugepage=madvise",
    `OOMLAB_TOTAL_KB=${totalBytes / KiB} OOMLAB_WORKING_KB=${Math.ceil(workingBytes / KiB)}`,
    `OOMLAB_HAS_SWAP=${swapBytes > 0} OOMLAB_HAS_NETWORK=${guestPorts.length > 0}`,
  ].join(" ");
}
