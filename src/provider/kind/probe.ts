import { z } from "zod";
import { Cleanup } from "../../host/cleanup.ts";
import { within } from "../../host/wait.ts";
import { messageOf } from "../../util/errors.ts";
import { type Engine, UnfitEngineError } from "./engine.ts";
import { makeOwnedName, OWNER_LABEL, removeOwned } from "./ownership.ts";
import { loadTestcontainers } from "./testcontainers.ts";

const PROBE_SECONDS = 120;

const probeSchema = z.object({
  pageBytes: z.int(),
  cpus: z.int(),
  totalBytes: z.number(),
  availableBytes: z.number(),
  hasLimitedAncestor: z.boolean(),
  reservesMemory: z.boolean(),
  bypassesTcpMem: z.boolean(),
  canRaiseTcpMem: z.boolean(),
  hasHugeTmpfs: z.boolean(),
  hasMemoryController: z.boolean(),
  readsKernelLog: z.boolean(),
  setsNegativeScores: z.boolean(),
});

export type KernelProbe = z.output<typeof probeSchema>;

/** Asks the engine's kernel itself, which on a Mac is not the kernel that oomlab runs on. */
export async function probeKernel(engine: Engine, stressImage: string, signal: AbortSignal): Promise<KernelProbe> {
  const { GenericContainer } = await loadTestcontainers(engine);
  const name = makeOwnedName();
  await using cleanup = new Cleanup();
  cleanup.defer(() => removeOwned(engine, name));
  class ProbeContainer extends GenericContainer {
    /**
     * The probe must see the cgroup limits above its container, and process 1's files. testcontainers has no setters
     * for these options.
     */
    withHostNamespaces(): this {
      Object.assign(this.hostConfig, { CgroupnsMode: "host", PidMode: "host" });
      return this;
    }
  }
  const container = new ProbeContainer(stressImage)
    .withHostNamespaces()
    .withName(name)
    .withLabels({ [OWNER_LABEL]: name })
    .withNetworkMode("host")
    .withPrivilegedMode();
  const answer = container.start().then((started) => started.exec(["/stress", "probe"]));
  try {
    // Ctrl-C waits for the start, or the container could appear after its removal.
    const { stdout } = await within(
      "the probe",
      { seconds: PROBE_SECONDS, signal: new AbortController().signal },
      answer,
    );
    return probeSchema.parse(JSON.parse(stdout));
  } catch (error) {
    throw new UnfitEngineError(
      `a privileged container does not run (${messageOf(error)})`,
      "allow privileged containers, or use --cluster vm",
    );
  } finally {
    signal.throwIfAborted();
  }
}
