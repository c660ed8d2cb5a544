import { join } from "node:path";
import { ensureBuilt } from "../../src/host/cache.ts";
import { fetchFromConda, findConda } from "../../src/host/conda.ts";
import { fetchKubernetesPrograms, KUBERNETES_VERSION } from "../../src/provider/vm/kubernetes-programs.ts";
import { silentProgress } from "../../src/util/progress.ts";

/** From conda-forge, which keeps kubectl in a package of its own, or with no conda from the official release. */
export function fetchKubectl(site) {
  const conda = findConda();
  if (!conda) return fetchKubernetesPrograms(["kubectl"], site);
  return fetchFromConda(conda, [`kubernetes-client==${KUBERNETES_VERSION}`], ["kubectl"], site);
}

export async function findKubectl() {
  const part = {
    name: "kubectl",
    activity: "Fetch kubectl",
    settings: KUBERNETES_VERSION,
    sources: [],
    build: fetchKubectl,
  };
  return join(await ensureBuilt(part, { progress: silentProgress, signal: new AbortController().signal }), "kubectl");
}
