import { chooseFormulas } from "../../kubernetes/formulas/index.ts";
import { triggerOf } from "../../plan/triggers/choose-trigger.ts";
import { InputError } from "../../util/errors.ts";
import { underNeededPressures, type Workload } from "../../workload/workload.ts";
import { type Axis, type AxisChoice, listNotes, matchAxes, NODE_MEMORY, readAxes } from "./axis.ts";
import { modelsOf } from "./model.ts";
import { describeFlip, type FoundFlip, searchLine, searchMap } from "./search.ts";
import type { SweepResult } from "./sweep-result.ts";

export interface SweepOptions {
  vary?: string[];
  steps?: number;
  formula?: string[];
  confirm?: boolean;
  cluster?: string;
  jobs?: number;
  out?: string;
}

/** What the model says, and all that is needed to confirm it. */
export interface Sweep {
  workload: Workload;
  axes: Axis[];
  /** In the order of the result's flips. */
  found: FoundFlip[];
  result: SweepResult;
}

export function checkSweepOptions({ vary = [], steps, confirm, cluster, jobs }: SweepOptions): AxisChoice[] {
  if (!confirm && (cluster ?? jobs) !== undefined) throw new InputError("--cluster and --jobs need --confirm");
  return readAxes(vary, steps);
}

/** This blocks the event loop, so a caller should install its signal handlers only after it returns. */
export function predictSweep(workload: Workload, options: SweepOptions): Sweep {
  const axes = matchAxes(workload, checkSweepOptions(options));
  const [across, up] = axes as [Axis, Axis?];
  const searches = modelsOf(workload, axes, chooseFormulas(options.formula ?? [])).map((model) =>
    up ? searchMap(model, across, up) : searchLine(model, across, workload),
  );
  const found = searches.flatMap(({ flips }) => flips);
  const { name, nodeMemoryBytes, kubernetesVersion } = workload;
  const result: SweepResult = {
    workload: name,
    rule: underNeededPressures(workload)
      .map((one) => triggerOf(one).describeRule(one))
      .join(", and "),
    ...(axes.every(({ field }) => field !== NODE_MEMORY) && { nodeMemoryBytes }),
    ...(kubernetesVersion && { kubernetesVersion }),
    axes: axes.map(({ field: _, target: __, ...axis }) => axis),
    scanned: searches[0]?.scanned ?? 0,
    notes: [...new Set(listNotes(workload, axes))],
    maps: searches.map(({ map }) => map),
    flips: found.map(describeFlip),
  };
  return { workload, axes, found, result };
}
