import { tmpdir } from "node:os";
import type * as Testcontainers from "testcontainers";
import { Cleanup } from "../../host/cleanup.ts";
import { makeScratch } from "../../host/scratch.ts";
import { type Engine, UnfitEngineError } from "./engine.ts";

/**
 * Loads testcontainers, bound to this engine. By default it ignores `docker context` and falls back to other sockets.
 */
export async function loadTestcontainers({ endpoint, info }: Engine): Promise<typeof Testcontainers> {
  process.env.DOCKER_HOST = endpoint;
  // The reaper of testcontainers is one more image to pull, and would remove the stress image that later runs reuse.
  process.env.TESTCONTAINERS_RYUK_DISABLED = "true";
  const library = await import("testcontainers");
  const client = await library.getContainerRuntimeClient();
  const readId = async (): Promise<string> => (await client.container.dockerode.info()).ID;
  const id = await readId();
  if (id !== (await readId()))
    throw new UnfitEngineError(
      "the engine gives a new id on each call, as Podman does, and oomlab needs Docker",
      "use Docker Engine or Docker Desktop, or use --cluster vm",
    );
  if (id !== info.ID)
    throw new UnfitEngineError(
      `testcontainers reached a different engine from the one at ${endpoint}`,
      "remove tc.host from ~/.testcontainers.properties",
    );
  await withPrivateTemporaryFolder(() => library.getReaper(client));
  return library;
}

/** Even a reaper that is turned off leaves a lock file behind, the first time that it is asked for. */
async function withPrivateTemporaryFolder(work: () => Promise<unknown>): Promise<void> {
  await using cleanup = new Cleanup();
  const shared = tmpdir();
  process.env.TMPDIR = await makeScratch(shared, cleanup);
  cleanup.defer(() => void Object.assign(process.env, { TMPDIR: shared }));
  await work();
}
