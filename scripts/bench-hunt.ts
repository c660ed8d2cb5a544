// Times a whole search under each built-in formula: drawing, judging, counting and shrinking.
import { search } from "../src/analysis/hunt/search.ts";
import { BUILT_IN_FORMULAS } from "../src/kubernetes/formulas/index.ts";

const SAMPLES = 200_000;
const SEEDS = [1, 2, 3];

for (const formula of BUILT_IN_FORMULAS) {
  const slowestSeconds = Math.max(
    ...SEEDS.map((seed) => {
      const start = performance.now();
      if (!search(formula, seed, SAMPLES).smallest) throw new Error(`no find for ${formula.name} with seed ${seed}`);
      return (performance.now() - start) / 1000;
    }),
  );
  const rate = Math.round(SAMPLES / slowestSeconds);
  console.log(
    `${formula.name}: ${SAMPLES} workloads and a counterexample in ${slowestSeconds.toFixed(2)} s, ${rate} a second`,
  );
}
