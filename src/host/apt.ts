import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { MachineError } from "../util/errors.ts";
import type { Context } from "../util/progress.ts";
import { findProgram, runProgram } from "./programs.ts";

/** A Debian or Ubuntu package. It counts as installed if a given program is on PATH, or if a given file exists. */
export interface HostPackage {
  name: string;
  provides: string;
}

export function missingPackages(packages: readonly HostPackage[]): string[] {
  return packages
    .filter(({ provides }) => !(provides.startsWith("/") ? existsSync(provides) : findProgram(provides)))
    .map(({ name }) => name);
}

export async function installPackages(names: string[], { progress, signal }: Context): Promise<void> {
  if (names.length === 0) return;
  const isRoot = process.getuid?.() === 0;
  const list = names.join(" ");
  if (!findProgram("apt-get")) throw new MachineError(`there is no apt-get here. Install the equivalents of: ${list}`);
  if (!isRoot) {
    progress.say(`Installing ${list} needs root, so sudo may ask for your password.`);
    if (spawnSync("sudo", ["true"], { stdio: "inherit" }).status !== 0) {
      throw new MachineError(`cannot become root. Ask an administrator to run: apt-get install ${list}`);
    }
  }
  const aptGet = [
    ...(isRoot ? [] : ["sudo", "-n"]),
    "env",
    "DEBIAN_FRONTEND=noninteractive",
    "apt-get",
    "-o",
    "DPkg::Lock::Timeout=300",
  ];
  // sudo remembers a password for its terminal only, and dpkg must not be stopped halfway.
  const options = { signal, attached: true };
  await progress.step(`Install host packages: ${list}`, async () => {
    // One unreachable third-party source makes the update fail, although the packages are still available.
    await runProgram([...aptGet, "update"], options).catch(() => signal.throwIfAborted());
    await runProgram([...aptGet, "install", "--yes", "--no-install-recommends", ...names], options);
  });
}
