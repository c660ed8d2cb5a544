import { fingerprint, isBuilt } from "../../host/cache.ts";
import { commandLine } from "../../host/paths.ts";
import type { Context } from "../../util/progress.ts";
import { formatBytes } from "../../util/quantity.ts";
import type { KindSettings } from "../cluster-file.ts";
import { estimateTrialSeconds, type TrialRates } from "../estimate.ts";
import type { HealthCheck, Provider } from "../provider.ts";
import { type Engine, findEngine, UnfitEngineError } from "./engine.ts";
import { restoreSysctls, SYSCTLS_NOTICE } from "./engine-sysctls.ts";
import { engineBytes, mostPods, requireFitEngine, requireFitKernel } from "./fitness.ts";
import { describeSizing, kindCapabilities } from "./kind-capabilities.ts";
import type { KindCluster, KindParts } from "./kind-cluster.ts";
import { ensureKind, findOwnKind, pinnedKind } from "./kind-program.ts";
import { removeAbandoned } from "./ownership.ts";
import { probeKernel } from "./probe.ts";
import { ensurePulled, ensureStressImage, hasImage, stressImageName } from "./stress-image.ts";
import { loadTestcontainers } from "./testcontainers.ts";

/** Guesses for an engine that is not emulated. */
const START_SECONDS = 20;
const RATES: TrialRates = { trial: 4, pod: 0.3, container: 0.2, process: 0.002, realGiB: 1, aliasedTiB: 2, kill: 1 };

const NOT_PROBED =
  "not probed yet. At true size, each trial may raise the engine's net.ipv4.tcp_mem and then restore it";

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
  // One cluster serves every node of a run, unless it is lost.
  let cluster: KindCluster | undefined;
  let isLost = false;
  const removeCluster = async (): Promise<void> => {
    await cluster?.[Symbol.asyncDispose]();
    [cluster, isLost] = [undefined, false];
  };
  return {
    name,
    fingerprint: fingerprint(settings, []),
    mostNodes: 1,
    diagnose: (signal) => diagnose(name, settings, signal),
    setUp: async (context) => void (await prepare(context)),
    async survey(context) {
      const { probe } = await inspectOnce(context);
      return [kindCapabilities(name, settings, probe)];
    },
    estimate: (plans) => ({
      hostBytes: engineBytes(settings, mostPods(plans)),
      startSeconds: START_SECONDS,
      trialSeconds: (plan) => estimateTrialSeconds(plan, RATES),
    }),
    availableBytes: async (context) => (await inspectOnce(context)).probe.availableBytes,
    async start(plans, context) {
      const parts = await prepare(context);
      const [{ createKindCluster }, { configureKindNode }] = await Promise.all([
        import("./kind-cluster.ts"),
        import("./kind-node.ts"),
      ]);
      if (isLost) await removeCluster();
      cluster ??= await createKindCluster(settings, parts, context);
      const markLost = (): void => {
        isLost = true;
      };
      return configureKindNode({ cluster, settings, parts, plans, markLost }, context);
    },
    [Symbol.asyncDispose]: removeCluster,
  };
}

export async function findFitEngine(settings: KindSettings, signal: AbortSignal): Promise<Engine> {
  const engine = await findEngine(signal);
  requireFitEngine(engine.info, settings);
  return engine;
}

async function inspect(settings: KindSettings, context: Context): Promise<Omit<KindParts, "kind">> {
  const engine = await findFitEngine(settings, context.signal);
  await loadTestcontainers(engine);
  // This comes before the probe, since a killed run's node still holds memory that the probe would find missing.
  const abandoned = await removeAbandoned(engine);
  const stressImage = await ensureStressImage(engine, settings.builderImage, context);
  if (abandoned.length > 0) await restoreSysctls(engine, stressImage, context.progress);
  const probe = await context.progress.step("Probe the engine's kernel", async (step) => {
    const found = await probeKernel(engine, stressImage, context.signal);
    requireFitKernel(found, settings);
    step.conclude(`${formatBytes(found.availableBytes)} of ${formatBytes(found.totalBytes)} available`);
    return found;
  });
  context.progress.say(`Nodes on kind: ${describeSizing(settings, probe)}`);
  context.progress.say(`Sysctls on kind: ${SYSCTLS_NOTICE}`);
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
    const probe = canProbe ? await probeKernel(engine, stressImage, signal) : undefined;
    if (probe) requireFitKernel(probe, settings);
    const { ServerVersion, OperatingSystem, MemTotal } = engine.info;
    return [
      {
        subject: "engine",
        state: `Docker ${ServerVersion} on ${OperatingSystem} with ${formatBytes(MemTotal)}, at ${engine.endpoint}`,
      },
      presence("kind", isBuilt(pinnedKind()) || (await findOwnKind(signal)) !== undefined),
      presence("node image", await hasImage(engine, settings.image, signal)),
      presence("stress image", canProbe),
      { subject: "nodes", state: probe ? describeSizing(settings, probe) : NOT_PROBED },
      { subject: "sysctls", state: SYSCTLS_NOTICE },
    ];
  } catch (error) {
    if (!(error instanceof UnfitEngineError)) throw error;
    return [{ subject: "engine", state: error.state, remedy: error.remedy }];
  }
}
