import { constants, readFileSync } from "node:fs";
import { release } from "node:os";
import { isAccessible } from "../../host/programs.ts";

export const QEMU = "qemu-system-x86_64";

export type Accelerator = "kvm" | "tcg";

/** Why KVM cannot run a guest of this size here, if anything short of booting one can tell. */
export function findKvmObstacle(machineBytes: number): string | undefined {
  if (!isAccessible("/dev/kvm", constants.R_OK | constants.W_OK)) return "/dev/kvm is missing or closed to this user";
  const cpu = readFileSync("/proc/cpuinfo", "utf8");
  if (!/\b(vmx|svm)\b/.test(cpu)) return "the CPU offers no hardware virtualization";
  const addressBits = Number(/(\d+) bits physical/.exec(cpu)?.[1] ?? 36);
  // QEMU puts device windows above the memory and, on AMD, the memory above 1 TiB.
  if (2 ** addressBits < 4 * machineBytes) return `the CPU's ${addressBits} address bits are too few for this node`;
  return undefined;
}

/** In the order in which to try them. */
export function chooseAccelerators(setting: Accelerator | "auto", machineBytes: number): Accelerator[] {
  if (setting !== "auto") return [setting];
  return findKvmObstacle(machineBytes) ? ["tcg"] : ["kvm", "tcg"];
}

/** What KVM takes of the host outside QEMU's resident size. Up to Linux 6.8 it keeps two bytes for each page of the guest. */
export function kvmOverheadBytes(machineBytes: number, hostRelease: string = release()): number {
  const [major = 0, minor = 0] = hostRelease.split(".").map((part) => Number.parseInt(part, 10));
  return major < 6 || (major === 6 && minor <= 8) ? Math.ceil(machineBytes / 2048) : 0;
}
