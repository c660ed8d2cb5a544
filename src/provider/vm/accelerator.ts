import { constants, readFileSync } from "node:fs";
import { isAccessible } from "../../host/programs.ts";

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
