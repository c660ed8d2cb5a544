// Times hunt's work in the model, in CPU seconds.
import { planSampledNodes, sampleNodes } from "../src/analysis/hunt/full-nodes/sampled-nodes.ts";
import { search } from "../src/analysis/hunt/search.ts";
import { hunt } from "../src/index.ts";
import { BUILT_IN_FORMULAS } from "../src/kubernetes/formulas/index.ts";
import { openProvider } from "../src/provider/choose-provider.ts";
import { silentProgress } from "../src/util/progress.ts";
import { MiB } from "../src/util/quantity.ts";

const SAMPLES = 200_000;
const SEEDS = [1, 2, 3];
const FOUR_FORMULAS = ["legacy", "proposed", "proposed-bits", "tie-break"];
const RANGES = "mine=[620..1000:20] - trunc(1000*R/C) - trunc([0..480:20]*R/L)";

async function secondsOf(work: () => unknown): Promise<number> {
  const start = process.cpuUsage();
  await work();
  const { user, system } = process.cpuUsage(start);
  return (user + system) / 1e6;
}

async function report(what: string, work: () => unknown): Promise<void> {
  const seconds = await secondsOf(work);
  console.log(
    `${what}: ${seconds.toFixed(1)} s, ${Math.round((1024 * process.resourceUsage().maxRSS) / MiB)} MiB so far`,
  );
}

const [capabilities] = await (await openProvider("kernel")).survey({
  progress: silentProgress,
  signal: new AbortController().signal,
});
await report("Planning 512 full nodes for a real kernel", () =>
  planSampledNodes(sampleNodes(1, BUILT_IN_FORMULAS, 512, 40), capabilities),
);
await report("A whole hunt of 10,000 full nodes under four formulas", () =>
  hunt({ formulas: FOUR_FORMULAS, nodes: 10_000 }),
);
await report("A whole hunt that tunes 500 formulas", () => hunt({ formulas: [RANGES] }));

for (const formula of BUILT_IN_FORMULAS) {
  let slowestSeconds = 0;
  for (const seed of SEEDS) {
    const seconds = await secondsOf(() => {
      if (!search(formula, seed, SAMPLES).smallest) throw new Error(`no find for ${formula.name} with seed ${seed}`);
    });
    slowestSeconds = Math.max(slowestSeconds, seconds);
  }
  const rate = Math.round(SAMPLES / slowestSeconds);
  console.log(
    `${formula.name}: ${SAMPLES} small workloads and a counterexample in ${slowestSeconds.toFixed(2)} s, ${rate} a second`,
  );
}
