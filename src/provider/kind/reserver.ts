import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { ProgramError } from "../../host/programs.ts";
import { within } from "../../host/wait.ts";
import { MachineError } from "../../util/errors.ts";
import type { ProgramStreams } from "../provider.ts";
import { docker, type Engine } from "./engine.ts";
import { makeOwnedName, OWNER_LABEL, removeOwned } from "./ownership.ts";
import { listStressImages } from "./stress-image.ts";

const END_SECONDS = 90;

/** It needs the engine's own tcp_mem, cgroups and processes. */
function reserverWords(name: string, stressImage: string): string[] {
  return [
    ...["--rm", "--sig-proxy=false", "--name", name, "--label", `${OWNER_LABEL}=${name}`],
    ...["--privileged", "--network=host", "--cgroupns=host", "--pid=host", stressImage, "reserve"],
  ];
}

/**
 * Runs `stress reserve` beside a node. It undoes its work when its input ends, so also after a SIGKILL of oomlab.
 * Disposing of it waits for that.
 */
export function startReserver(
  engine: Engine,
  stressImage: string,
  node: { pid: string; id: string },
): ProgramStreams & AsyncDisposable {
  const name = makeOwnedName();
  // In a group of its own, so that Ctrl-C does not end it before its input.
  const child = spawn("docker", ["run", "--interactive", ...reserverWords(name, stressImage), node.pid, node.id], {
    env: engine.env,
    detached: true,
  });
  const ended = new AbortController();
  const exit = Promise.all([text(child.stderr), once(child, "close")]).then(([complaints, [code]]) => {
    ended.abort(new MachineError(`the container that reserves memory ended ${complaints}`.trimEnd()));
    return code;
  });
  // That it has ended is reported through the signal.
  child.stdin.on("error", () => {});
  return {
    input: child.stdin,
    output: child.stdout,
    signal: ended.signal,
    async [Symbol.asyncDispose]() {
      child.stdin.end();
      child.stdout.resume();
      const deadline = { seconds: END_SECONDS, signal: new AbortController().signal };
      if ((await within("the reservation's release", deadline, exit).catch(() => undefined)) === 0) return;
      await removeOwned(engine, name);
      await restoreTcpMem(engine, stressImage);
    },
  };
}

/** Takes the claims of dead runs out of the engine's tcp_mem, and says if there were any. Ctrl-C does not stop it. */
export async function restoreTcpMem(engine: Engine, stressImage: string): Promise<boolean> {
  // With no input, it does only what it does at its end.
  const words = ["run", ...reserverWords(makeOwnedName(), stressImage)];
  return (await docker(engine, words, AbortSignal.timeout(END_SECONDS * 1000))).includes("lowered");
}

/** The same for `clean`, which knows no cluster file. An image from before reservations refuses the request. */
export async function restoreTcpMemWithAnyImage(engine: Engine, signal: AbortSignal): Promise<boolean> {
  for (const image of await listStressImages(engine, signal)) {
    try {
      return await restoreTcpMem(engine, image);
    } catch (error) {
      if (!(error instanceof ProgramError && error.output.includes("usage: stress"))) throw error;
    }
  }
  return false;
}
