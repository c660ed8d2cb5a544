import { LOOPBACK } from "../../host/ports.ts";
import { KiB } from "../../util/quantity.ts";
import type { Accelerator } from "./accelerator.ts";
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
}

export const QEMU = "qemu-system-x86_64";
export const GUEST_ADDRESS = "10.0.2.15";
export const HOST_ADDRESS = "10.0.2.100";
/** Names in QEMU's own folder. Its options give commas and spaces a meaning, so no user's path goes into them. */
export const IMAGE_LINK = "image";
export const CONSOLE_FILE = "console.log";
export const layerLink = (index: number): string => `layer-${index}.tar`;

export function qemuCommand(spec: GuestSpec, accelerator: Accelerator): string[] {
  const size = `${spec.memory.machineBytes / KiB}K`;
  const network = [
    "user,id=network,restrict=on,ipv6=off",
    ...spec.guestPorts.map((port) => `hostfwd=tcp:${LOOPBACK}:${port}-${GUEST_ADDRESS}:${port}`),
    ...spec.hostPorts.map(
      (port) => `guestfwd=tcp:${HOST_ADDRESS}:${port}-cmd:${IMAGE_LINK}/busybox nc ${LOOPBACK} ${port}`,
    ),
  ];
  return [
    [QEMU, "-nodefaults", "-no-user-config", "-no-reboot", "-display", "none"],
    [...processorOptions(accelerator), "-smp", String(spec.cpus)],
    // With SMM, KVM would keep its records of the guest's memory twice.
    ["-machine", "q35,memory-backend=memory,sata=off,smbus=off,smm=off", "-m", size],
    ["-object", `memory-backend-ram,id=memory,size=${size},reserve=off`],
    ["-device", "virtio-balloon-pci"],
    ["-netdev", network.join(","), "-device", "virtio-net-pci,netdev=network,romfile="],
    spec.layers.flatMap((_, index) => ["-drive", `file=${layerLink(index)},format=raw,if=virtio,readonly=on`]),
    // The monitor is a pipe to oomlab, so nobody else can reach it.
    ["-qmp", "stdio", "-serial", `file:${CONSOLE_FILE}`],
    ["-kernel", `${IMAGE_LINK}/kernel`, "-initrd", `${IMAGE_LINK}/initrd`, "-append", kernelArguments(spec.memory)],
  ].flat();
}

function processorOptions(accelerator: Accelerator): string[] {
  if (accelerator === "kvm") return ["-accel", "kvm", "-cpu", "host,host-phys-bits=on"];
  // With a thread for each CPU, QEMU 7.2 can run stale code while the kernel patches itself, and the guest panics.
  // Emulated vector instructions make newer models several times slower at clearing pages.
  return ["-accel", "tcg,thread=single,tb-size=384", "-cpu", "Nehalem,+rdrand,+pdpe1gb,phys-bits=46"];
}

function kernelArguments({ giganticPages, totalBytes, workingBytes }: GuestMemory): string {
  return [
    "console=ttyS0 loglevel=3 panic=-1 log_buf_len=4M",
    `hugetlb_free_vmemmap=on hugepagesz=1G hugepages=${giganticPages}`,
    // These tables would grow with the guest's size, and the host would pay for them.
    "dhash_entries=65536 ihash_entries=65536 swiotlb=noforce",
    // Hardening and self-tests only cost time in a guest that runs nothing but oomlab's programs.
    "mitigations=off init_on_alloc=0 norandmaps rodata=off cryptomgr.notests no_timer_check tsc=reliable",
    "transparent_hugepage=madvise",
    `OOMLAB_TOTAL_KB=${totalBytes / KiB} OOMLAB_WORKING_KB=${Math.ceil(workingBytes / KiB)}`,
  ].join(" ");
}
