// Holds the kind test rig's Docker engine up, for trying commands by hand.

import { once } from "node:events";
import { readFile, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { parse, stringify } from "yaml";
import { quote } from "zx/core";
import { interruptibleContext } from "../src/cli/interruption.ts";
import { Cleanup } from "../src/host/cleanup.ts";
import { packagePath } from "../src/host/paths.ts";
import { makeScratch } from "../src/host/scratch.ts";
import { LIFETIME_MINUTES, startRig } from "../test/kind/rig/rig.ts";

const context = interruptibleContext();
await using cleanup = new Cleanup();
const { env, settings, signal } = await startRig(context, cleanup);
const directory = await makeScratch(tmpdir(), cleanup);
for (const name of ["kind.yaml", "kind-worker.yaml"]) {
  const shipped = parse(await readFile(packagePath("clusters", name), "utf8"));
  await writeFile(join(directory, name), stringify({ ...shipped, ...settings }));
}
console.log(`# The engine is up until Ctrl-C, or for ${LIFETIME_MINUTES} minutes. In another shell:`);
const { PATH, ...others } = env;
console.log(`export PATH=${quote(PATH.split(delimiter)[0])}:"$PATH"`);
for (const [name, value] of Object.entries(others)) console.log(`export ${name}=${quote(value)}`);
console.log(`npm run chaos -- --cluster ${quote(join(directory, "kind.yaml"))}`);
await once(AbortSignal.any([signal, context.signal]), "abort");
