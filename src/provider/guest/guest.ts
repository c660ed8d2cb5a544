import { existsSync, readFileSync } from "node:fs";
import { mkdtemp, open, symlink } from "node:fs/promises";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Duplex } from "node:stream";
import { Cleanup } from "../../host/cleanup.ts";
import { lastLines } from "../../host/log-tail.ts";
import { waitFor } from "../../host/wait.ts";
import { MachineError, messageOf } from "../../util/errors.ts";
import type { Context } from "../../util/progress.ts";
import { formatBytes, KiB, TiB } from "../../util/quantity.ts";
import type { Accelerator } from "./accelerator.ts";
import { LOW_MEMORY_LIBRARY } from "./c-programs.ts";
import { Daemon, type DaemonFolders } from "./daemon.ts";
import { hostBytesOf } from "./guest-memory.ts";
import {
  CONSOLE_FILE,
  DISK_LINK,
  type GuestSpec,
  IMAGE_LINK,
  layerLink,
  qemuCommand,
  SWAP_FILE,
} from "./qemu-command.ts";

export interface Guest extends AsyncDisposable {
  accelerator: Accelerator;
  /** The host's ends of its serial ports. */
  channels: Duplex[];
  /** Aborts, with the cause, when the guest stops. */
  signal: AbortSignal;
  consoleTail(): string;
  /** Limits the guest's `disk` from now on. */
  throttleDisk(iops: number, bytesPerSecond: number): void;
}

/** What any guest for one node boots from, whatever runs in it. */
export interface GuestBase extends Pick<GuestSpec, "cpus" | "memory" | "image">, Pick<DaemonFolders, "cPrograms"> {
  accelerators: Accelerator[];
}

const MEMORY_CHECK_INTERVAL_MS = 250;
const SWAP_HEADER_BYTES = 4 * KiB;

/** Boots as one step of the run. `directory` is the node's private folder. */
export function bootNodeGuest(
  { accelerators, cPrograms, ...base }: GuestBase,
  contents: Omit<GuestSpec, keyof GuestBase>,
  directory: string,
  { progress, signal }: Context,
): Promise<Guest> {
  return progress.step(`Boot a ${formatBytes(base.memory.totalBytes)} guest`, async (step) => {
    const guest = await bootGuest({ ...base, ...contents }, accelerators, { directory, cPrograms }, signal);
    step.conclude(guest.accelerator === "kvm" ? "with KVM" : "emulated");
    return guest;
  });
}

/** Boots with the first accelerator that gets the kernel as far as its first program. */
export async function bootGuest(
  spec: GuestSpec,
  accelerators: Accelerator[],
  folders: DaemonFolders,
  signal: AbortSignal,
  commandFor: typeof qemuCommand = qemuCommand,
): Promise<Guest> {
  let failure: unknown;
  for (const accelerator of accelerators) {
    try {
      return await bootWith(commandFor(spec, accelerator), accelerator, spec, folders, signal);
    } catch (error) {
      signal.throwIfAborted();
      failure = error;
    }
  }
  throw failure;
}

async function bootWith(
  command: string[],
  accelerator: Accelerator,
  spec: GuestSpec,
  folders: DaemonFolders,
  signal: AbortSignal,
): Promise<Guest> {
  const directory = await mkdtemp(join(folders.directory, "guest-"));
  await symlink(spec.image, join(directory, IMAGE_LINK));
  await symlink(join(folders.cPrograms, LOW_MEMORY_LIBRARY), join(directory, LOW_MEMORY_LIBRARY));
  for (const [index, layer] of spec.layers.entries()) await symlink(layer, join(directory, layerLink(index)));
  if (spec.disk) await symlink(spec.disk, join(directory, DISK_LINK));
  if (spec.memory.swapBytes > 0) {
    await using swap = await open(join(directory, SWAP_FILE), "w");
    await swap.truncate(spec.memory.swapBytes + SWAP_HEADER_BYTES);
  }
  const consolePath = join(directory, CONSOLE_FILE);
  const readConsole = (): string => (existsSync(consolePath) ? readFileSync(consolePath, "utf8") : "");

  await using cleanup = new Cleanup();
  const env = { LD_PRELOAD: `./${LOW_MEMORY_LIBRARY}`, OOMLAB_WORKING_BYTES: String(spec.memory.workingBytes) };
  const qemu = new Daemon("QEMU", command, { ...folders, directory }, { env, socketCount: spec.channelCount });
  cleanup.defer(() => qemu.stop());
  const stopped = AbortSignal.any([qemu.signal, watchGuest(qemu, hostBytesOf(spec.memory), cleanup)]);
  const order = (execute: string, parameters: object = {}): void => {
    qemu.process.stdin.write(`${JSON.stringify({ execute, arguments: parameters })}\n`);
  };
  order("qmp_capabilities");

  const { totalBytes, machineBytes } = spec.memory;
  const seconds = (accelerator === "kvm" ? 20 : 120) + Math.ceil((30 * machineBytes) / TiB);
  const bootedKib = await waitFor(
    "the guest's kernel to boot",
    { seconds, signal: AbortSignal.any([signal, stopped]) },
    () => /^oomlab: MemTotal (\d+) kB/m.exec(readConsole())?.[1],
  ).catch((error: unknown) => {
    throw new MachineError(`the guest did not boot: ${messageOf(error)}\n${relevantEndOf(readConsole())}`.trimEnd());
  });
  const surplusBytes = Number(bootedKib) * KiB - totalBytes;
  if (surplusBytes < 0) throw new MachineError(`the guest booted ${formatBytes(-surplusBytes)} short of its size`);
  order("balloon", { value: machineBytes - surplusBytes });

  const owner = cleanup.move();
  return {
    accelerator,
    channels: qemu.sockets,
    signal: stopped,
    consoleTail: () => relevantEndOf(readConsole()),
    throttleDisk: (iops, bps) =>
      order("block_set_io_throttle", { device: DISK_LINK, iops, iops_rd: 0, iops_wr: 0, bps, bps_rd: 0, bps_wr: 0 }),
    [Symbol.asyncDispose]: () => owner[Symbol.asyncDispose](),
  };
}

/** Ends a guest that QEMU has paused, as it does for ever after a KVM fault, or that outgrows its host memory. */
function watchGuest(qemu: Daemon, allowedBytes: number, cleanup: Cleanup): AbortSignal {
  const trouble = new AbortController();
  const end = (cause: string): void => {
    trouble.abort(new MachineError(cause));
    void qemu.stop();
  };
  createInterface({ input: qemu.process.stdout }).on("line", (line) => {
    if (/"event": "STOP"/.test(line)) end(`QEMU stopped the guest\n${qemu.logTail()}`.trimEnd());
    if (line.startsWith('{"error"')) end(`QEMU refused an order: ${line}`);
  });
  const timer = setInterval(() => {
    if (qemu.process.exitCode !== null || qemu.process.signalCode !== null || !qemu.process.pid) return;
    const residentKib = /^VmRSS:\s+(\d+)/m.exec(readFileSync(`/proc/${qemu.process.pid}/status`, "utf8"))?.[1];
    if (Number(residentKib) * KiB > allowedBytes)
      end(`the guest outgrew the ${formatBytes(allowedBytes)} of host memory planned for it`);
  }, MEMORY_CHECK_INTERVAL_MS);
  cleanup.defer(() => clearInterval(timer));
  return trouble.signal;
}

/** After a panic's own line comes only a dump of the stack and the registers. */
function relevantEndOf(console: string): string {
  return lastLines(/^[\s\S]*?Kernel panic.*/.exec(console)?.[0] ?? console);
}

export function describePlatform({ accelerator }: Guest): string {
  return accelerator === "kvm" ? "QEMU with KVM" : "QEMU, emulated";
}
