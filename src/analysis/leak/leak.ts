// Whether a node survives a leak, and which settings make it survive.

import { LARGEST_NODE_BYTES, SMALLEST_NODE_BYTES } from "../../plan/capabilities.ts";
import { cellId } from "../../plan/cell-key.ts";
import type { Plan } from "../../plan/plan.ts";
import { chooseProvider } from "../../provider/choose-provider.ts";
import type { RunOutcome } from "../../run/run.ts";
import { InputError } from "../../util/errors.ts";
import type { Context } from "../../util/progress.ts";
import { formatBytes, GiB, KiB, MiB } from "../../util/quantity.ts";
import type { CellResult, RunResult, Verdict } from "../../verdict/result.ts";
import { reservedBytesOf } from "../../workload/kubelet-memory.ts";
import { type LeakNode, type LeakNodeOptions, readLeakNode } from "./leak-node.ts";
import { fixedNode, type LeakPrediction, predictLeak } from "./leak-prediction.ts";

export interface LeakOptions extends LeakNodeOptions {
  /** In bytes a second. Each gets its own trials. */
  rate?: number[];
  diskIops?: number;
  fix?: boolean;
  predict?: boolean;
  /** `vm`, or a cluster file of that type. */
  cluster?: string;
  trials?: number;
  jobs?: number;
  out?: string;
}

export interface LeakFix {
  kubeletConfiguration: Record<string, unknown>;
  /** How much less the pods may request. It is negative if the fix gives memory back. */
  allocatableCostBytes: number;
  prediction: LeakPrediction;
  whereToApply: string | null;
  /** Null if nothing was run, or if the trials could not tell. */
  confirmed: boolean | null;
}

export interface LeakResult {
  /** With `run` null, the verdict is only predicted, and is never `violated`. */
  verdict: Exclude<Verdict, "skipped">;
  reason: string;
  node: { capacityBytes: number; systemBytes: number | null; source: string };
  prediction: LeakPrediction;
  /** The settings that bear on memory and that no trial reproduces. With any, a pass is inconclusive. */
  notReproduced: string[];
  notes: string[];
  run: RunResult | null;
  /** The trials of the same node with the settings of the fix. */
  control: CellResult[];
  fix: LeakFix | null;
}

const DEFAULT_RATE = 20 * MiB;
const RATES = { least: MiB, most: GiB };
/** The baseline of an AWS gp3 volume. */
const DEFAULT_DISK_IOPS = 3000;
/** A larger guest only takes longer to fill. */
const LARGEST_REAL_GUEST_BYTES = 8 * GiB;
/** Of the host, beside a guest's own memory: QEMU, the control plane, and a margin. */
const BESIDE_GUEST_BYTES = 2 * GiB;

/** `finish` writes the run folder's reports. */
export async function testLeak(
  options: LeakOptions,
  context: Context,
  finish: (outcome: RunOutcome) => Promise<RunResult>,
): Promise<LeakResult> {
  const rates = [...new Set(options.rate?.length ? options.rate : [DEFAULT_RATE])];
  const { diskIops = DEFAULT_DISK_IOPS, fix: wantsFix = false, trials = 1, jobs, out } = options;
  if (!rates.every((rate) => rate >= RATES.least && rate <= RATES.most))
    throw new InputError(`--rate must be from ${formatBytes(RATES.least)} to ${formatBytes(RATES.most)} a second`);
  if (!Number.isInteger(diskIops) || diskIops < 1) throw new InputError("--disk-iops must be a whole number from 1");
  const stated = await readLeakNode(options, (text) => context.progress.say(text));
  const { capacityBytes, systemBytes, source, notReproduced, notes } = stated;
  const prediction = predictLeak(stated);
  const doubt = findDoubt(stated);
  const predicted: LeakResult = {
    ...predictVerdict(stated, prediction, doubt),
    node: { capacityBytes, systemBytes: systemBytes ?? null, source },
    prediction,
    notReproduced,
    notes,
    run: null,
    control: [],
    fix: null,
  };
  if (systemBytes === undefined) return predicted;
  const fixed = fixedNode(stated, systemBytes, rates);
  const fits = fixed.reservedBytes + fixed.thresholds.hardBytes < capacityBytes;
  if (!fits && (wantsFix || !options.predict))
    throw new InputError(
      `${formatBytes(systemBytes)} outside pods needs a reservation of ${formatBytes(fixed.reservedBytes)}, which leaves the pods nothing of the node's ${formatBytes(capacityBytes)}. Use a larger node`,
    );
  const fix = wantsFix ? describeFix(stated, fixed) : null;
  if (fix && fix.prediction.fastestCaughtBytesPerSecond < Math.max(...rates))
    notes.push(
      `Even with the fix, the kernel may kill at the pods' limit before the kubelet evicts a leak of ${formatBytes(Math.max(...rates))} a second. That kill spares the node's daemons.`,
    );
  if (options.predict) return { ...predicted, fix };
  if (capacityBytes < SMALLEST_NODE_BYTES || capacityBytes > LARGEST_NODE_BYTES)
    throw new InputError(
      `a trial needs a node of ${formatBytes(SMALLEST_NODE_BYTES)} to ${formatBytes(LARGEST_NODE_BYTES)}, and this node has ${formatBytes(capacityBytes)}. Give another --node-memory, or --predict`,
    );

  const [{ planLeak }, { runCells }] = await Promise.all([import("./leak-plan.ts"), import("../../run/run.ts")]);
  const provider = await chooseProvider({ cluster: options.cluster ?? "vm" }, context);
  if (!provider.canHang) throw new InputError("leak needs a vm cluster, since only a vm node may hang safely");
  const [capabilities] = await provider.survey(context);
  // The node and its control run side by side.
  const spareBytes = (await provider.availableBytes(context)) / 2 - BESIDE_GUEST_BYTES;
  const affordableBytes = Math.min(LARGEST_REAL_GUEST_BYTES, Math.max(2 * GiB, Math.floor(spareBytes / GiB) * GiB));
  const plans = await planLeak(
    { stated, fixed, wantsFix, systemBytes, rates, diskIops, affordableBytes, doubt },
    capabilities,
  );
  const runPlan = { cells: [...plans.stated, ...plans.fixed], expressions: [], replan: (plan: Plan) => plan };
  const whole = await finish(await runCells({ provider, runPlan, trials, jobs, out }, context));
  const resultsOf = (own: Plan[]): CellResult[] =>
    whole.results.filter((cell) => own.some((plan) => cellId(plan) === cellId(cell)));
  const [results, control] = [resultsOf(plans.stated), resultsOf(plans.fixed)];
  const { verdict: ofFix } = worstOf(control);
  return {
    ...predicted,
    ...worstOf(results),
    run: { ...whole, results },
    control,
    fix: fix && { ...fix, confirmed: ofFix === "inconclusive" ? null : ofFix === "held" },
  };
}

function findDoubt({ notReproduced, whySystemIsUncertain }: LeakNode): string | undefined {
  return notReproduced.length > 0 ? `oomlab does not reproduce ${notReproduced.join(", ")}` : whySystemIsUncertain;
}

function predictVerdict(
  { whySystemIsUncertain }: LeakNode,
  { runsOutFirst }: LeakPrediction,
  doubt: string | undefined,
): Pick<LeakResult, "verdict" | "reason"> {
  const reason = {
    pods: `the model says that the pods' limit runs out before the node does${doubt ? `, but ${doubt}` : ""}`,
    node: "the model says that the whole node runs out before the pods' limit. Only a trial shows whether the node then hangs",
    unknown:
      whySystemIsUncertain ??
      "the memory outside pods is unknown. Give --system-memory, or --manifests with a process table in --usage",
  }[runsOutFirst ?? "unknown"];
  return { verdict: runsOutFirst === "pods" && !doubt ? "held" : "inconclusive", reason };
}

function worstOf(cells: readonly CellResult[]): Pick<LeakResult, "verdict" | "reason"> {
  const broken = cells.find(({ verdict }) => verdict === "violated");
  const open = cells.find(({ verdict }) => verdict !== "held");
  if (broken) return { verdict: "violated", reason: broken.reason };
  return open || cells.length === 0
    ? { verdict: "inconclusive", reason: open?.reason ?? "nothing was run" }
    : { verdict: "held", reason: "the node stayed Ready, and nothing but the leak died" };
}

function describeFix(stated: LeakNode, fixed: LeakNode): LeakFix {
  const { kubeReserved, systemReserved, evictionHard, enforceNodeAllocatable } = fixed.kubelet;
  const exactly = (bytes: number): string =>
    bytes % MiB === 0 ? `${bytes / MiB}Mi` : bytes % KiB === 0 ? `${bytes / KiB}Ki` : String(bytes);
  const written = (mapping: object | null | undefined): Record<string, string> =>
    Object.fromEntries(
      Object.entries(mapping ?? {}).map(([key, value]) => [
        key,
        key.startsWith("memory") ? exactly(value) : String(value),
      ]),
    );
  const unallocatableOf = ({ kubelet, thresholds }: LeakNode): number =>
    (reservedBytesOf(kubelet) ?? 0) + thresholds.hardBytes;
  return {
    kubeletConfiguration: {
      apiVersion: "kubelet.config.k8s.io/v1beta1",
      kind: "KubeletConfiguration",
      kubeReserved: written(kubeReserved),
      systemReserved: written(systemReserved),
      evictionHard: written(evictionHard),
      ...(enforceNodeAllocatable && { enforceNodeAllocatable, cgroupsPerQOS: true }),
    },
    allocatableCostBytes: unallocatableOf(fixed) - unallocatableOf(stated),
    prediction: predictLeak(fixed),
    whereToApply: stated.whereToApply ?? null,
    confirmed: null,
  };
}
