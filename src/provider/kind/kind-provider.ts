import { fingerprint, isBuilt } from "../../host/cache.ts";
import { commandLine } from "../../host/paths.ts";
import type { Plan } from "../../plan/plan.ts";
import { highest } from "../../util/numbers.ts";
import type { Context } from "../../util/progress.ts";
import { formatBytes } from "../../util/quantity.ts";
import type { KindSettings } from "../cluster-file.ts";
import { groupKillOf } from "../kubelet-settings.ts";
import type { HealthCheck, Provider } from "../provider.ts";
import { type Engine, findEngine, UnfitEngineError } from "./engine.ts";
import { engineBytes, requireFitEngine, requireFitKernel, usableBytes } from "./fitness.ts";
import type { KindParts } from "./kind-node.ts";
import { ensureKind, findOwnKind, pinnedKind } from "./kind-program.ts";
import { removeAbandoned } from "./ownership.ts";
import { probeKernel } from "./probe.ts";
import { ensurePulled, ensureStressImage, hasImage, stressImageName } from "./stress-image.ts";

/** Guesses for an engine that is not emulated. */
const START_SECONDS = 60;
const TRIAL_SECONDS = 8;

export function kindProvider(name: string, settings: KindSettings): Provider {
  let inspection: Promise<Omit<KindParts, "kind">> | undefined;
  const inspectOnce = (context: Context): Promise<Omit<KindParts, "kind">> => {
    inspection ??= inspect(settings, context);
    return inspection;
  };
  const prepare = async (context: Context): Promise<KindParts> => {
    const inspected = await inspectOnce(context);
    await ensurePulled(inspected.engine, settings.image, context);
    return { ...inspected, kind: await ensureKind(context) };
  };
  return {
    name,
    fingerprint: fingerprint(settings, []),
    diagnose: (signal) => diagnose(name, settings, signal),
    setUp: async (context) => void (await prepare(context)),
    async survey(context) {
      const { pageBytes, cpus } = (await inspectOnce(context)).probe;
      return {
        sizing: "fixed",
        cluster: name,
        kernel: { pageBytes, cpus },
        groupKill: groupKillOf(settings.kubelet),
        software: {},
        totalBytes: settings.memory,
        usableBytes: usableBytes(settings),
      };
    },
    estimate: (plans, trials) => ({
      hostBytes: engineBytes(settings, mostPods(plans)),
      seconds: START_SECONDS + TRIAL_SECONDS * trials * plans.length,
    }),
    availableBytes: async (context) => (await inspectOnce(context)).probe.availableBytes,
    async start(plans, context) {
      const parts = await prepare(context);
      const { startKindNode } = await import("./kind-node.ts");
      return startKindNode(settings, { node: plans[0].node, podCount: mostPods(plans) }, parts, context);
    },
  };
}

export async function findFitEngine(settings: KindSettings, signal: AbortSignal): Promise<Engine> {
  const engine = await findEngine(signal);
  requireFitEngine(engine.info, settings);
  return engine;
}

async function inspect(settings: KindSettings, context: Context): Promise<Omit<KindParts, "kind">> {
  const engine = await findFitEngine(settings, context.signal);
  // First, since a killed run's node still holds the memory that the probe will look for.
  await removeAbandoned(engine);
  const stressImage = await ensureStressImage(engine, settings.builderImage, context);
  const probe = await context.progress.step("Probe the engine's kernel", async (step) => {
    const found = await probeKernel(engine, stressImage, context.signal);
    requireFitKernel(found, settings);
    step.conclude(`${formatBytes(found.availableBytes)} of ${formatBytes(found.totalBytes)} available`);
    return found;
  });
  return { engine, stressImage, probe };
}

async function diagnose(name: string, settings: KindSettings, signal: AbortSignal): Promise<HealthCheck[]> {
  const presence = (subject: string, isThere: boolean): HealthCheck =>
    isThere
      ? { subject, state: "present" }
      : { subject, state: "missing", remedy: `run ${commandLine("setup", "--cluster", name)}` };
  try {
    const engine = await findFitEngine(settings, signal);
    const stressImage = stressImageName(settings.builderImage);
    const canProbe = await hasImage(engine, stressImage, signal);
    if (canProbe) requireFitKernel(await probeKernel(engine, stressImage, signal), settings);
    const { ServerVersion, OperatingSystem, MemTotal } = engine.info;
    return [
      {
        subject: "engine",
        state: `Docker ${ServerVersion} on ${OperatingSystem} with ${formatBytes(MemTotal)}, at ${engine.endpoint}`,
      },
      presence("kind", isBuilt(pinnedKind()) || (await findOwnKind(signal)) !== undefined),
      presence("node image", await hasImage(engine, settings.image, signal)),
      presence("stress image", canProbe),
    ];
  } catch (error) {
    if (!(error instanceof UnfitEngineError)) throw error;
    return [{ subject: "engine", state: error.state, remedy: error.remedy }];
  }
}

function mostPods(plans: readonly Plan[]): number {
  return highest(plans.map(({ pods }) => pods.length));
}
