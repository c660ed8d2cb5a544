// The privileged containers that change the sysctls of the engine's kernel, and restore them.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { Cleanup } from "../../host/cleanup.ts";
import { ProgramError } from "../../host/programs.ts";
import { within } from "../../host/wait.ts";
import { MachineError } from "../../util/errors.ts";
import { type Context, type Progress, silentProgress } from "../../util/progress.ts";
import type { ProgramStreams } from "../provider.ts";
import { docker, type Engine } from "./engine.ts";
import { makeOwnedName, OWNER_LABEL, removeOwned } from "./ownership.ts";
import { listStressImages } from "./stress-image.ts";

const ANSWER_SECONDS = 90;

/** `stress/sysctls.c` has the same list. */
export const SYSCTLS_NOTICE =
  "the node's kubelet sets kernel.panic, kernel.panic_on_oops, kernel.keys.root_maxkeys, kernel.keys.root_maxbytes, " +
  "vm.overcommit_memory and vm.panic_on_oom in the engine's kernel. oomlab restores them when the last node is removed";

/** The stress program needs the engine's own sysctls, cgroups and processes. */
function runOnEngine(name: string, stressImage: string): string[] {
  return [
    ...["run", "--interactive", "--rm", "--sig-proxy=false", "--name", name, "--label", `${OWNER_LABEL}=${name}`],
    ...["--privileged", "--network=host", "--cgroupns=host", "--pid=host", stressImage],
  ];
}

/**
 * The program ends when its input closes, so it also ends if oomlab gets a SIGKILL. `end` says whether the program
 * succeeded.
 */
function startOnEngine(
  engine: Engine,
  stressImage: string,
  words: string[],
): ProgramStreams & { end(): Promise<boolean> } {
  const name = makeOwnedName();
  // In a process group of its own, so that Ctrl-C does not end it before its input.
  const child = spawn("docker", [...runOnEngine(name, stressImage), ...words], { env: engine.env, detached: true });
  const ended = new AbortController();
  const exit = Promise.all([text(child.stderr), once(child, "close")]).then(([complaints, [code]]) => {
    ended.abort(new MachineError(`the container that runs "stress ${words[0]}" ended ${complaints}`.trimEnd()));
    return code;
  });
  // The signal reports that the program has ended.
  child.stdin.on("error", () => {});
  return {
    input: child.stdin,
    output: child.stdout,
    signal: ended.signal,
    async end() {
      child.stdin.end();
      child.stdout.resume();
      const deadline = { seconds: ANSWER_SECONDS, signal: new AbortController().signal };
      if ((await within("a container to end", deadline, exit).catch(() => undefined)) === 0) return true;
      await removeOwned(engine, name);
      return false;
    },
  };
}

/** Runs `stress reserve` beside a node. Disposing of the result waits until the reservations are undone. */
export function startReserver(
  engine: Engine,
  stressImage: string,
  node: { pid: string; id: string },
): ProgramStreams & AsyncDisposable {
  const { end, ...streams } = startOnEngine(engine, stressImage, ["reserve", node.pid, node.id]);
  return {
    ...streams,
    async [Symbol.asyncDispose]() {
      if (!(await end())) await restoreSysctls(engine, stressImage, silentProgress);
    },
  };
}

/** Records the sysctls that a kubelet is about to change. Dispose of the result once the nodes are gone, to restore them. */
export async function recordSysctls(engine: Engine, stressImage: string, context: Context): Promise<AsyncDisposable> {
  await using cleanup = new Cleanup();
  const recorder = startOnEngine(engine, stressImage, ["record"]);
  cleanup.defer(async () => {
    await recorder.end();
    await restoreSysctls(engine, stressImage, context.progress);
  });
  const deadline = { seconds: ANSWER_SECONDS, signal: AbortSignal.any([context.signal, recorder.signal]) };
  const answer = String(await within("the engine's sysctls to be recorded", deadline, once(recorder.output, "data")));
  if (answer.trim() !== "ok")
    throw new MachineError(`cannot record the engine's sysctls in its /run (${answer.trim()}). Use --cluster vm`);
  return cleanup.move();
}

/** Undoes what finished or killed runs changed, and returns the names of those sysctls. Ctrl-C does not stop it. */
export async function restoreSysctls(engine: Engine, stressImage: string, progress: Progress): Promise<string[]> {
  const words = [...runOnEngine(makeOwnedName(), stressImage), "restore"];
  const output = await docker(engine, words, AbortSignal.timeout(ANSWER_SECONDS * 1000));
  const [restored = [], kept] = [/(?<=^restored ).+/gm, /(?<=^kept ).+/gm].map((one) => output.match(one) ?? undefined);
  if (kept)
    progress.say(
      `Did not restore ${kept.join(", ")}, because another kubelet runs on the engine. Run clean after that kubelet stops`,
    );
  return restored;
}

/** For `clean`, which knows no cluster file. The image of another release may not know the request. */
export async function restoreSysctlsWithAnyImage(engine: Engine, { progress, signal }: Context): Promise<string[]> {
  for (const image of await listStressImages(engine, signal)) {
    try {
      return await restoreSysctls(engine, image, progress);
    } catch (error) {
      if (!(error instanceof ProgramError && error.output.includes("usage: stress"))) throw error;
    }
  }
  return [];
}
