import { rename, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ensureBuilt } from "../../src/host/cache.ts";
import { findFreePort, LOOPBACK } from "../../src/host/ports.ts";
import { makeScratch } from "../../src/host/scratch.ts";
import { waitFor } from "../../src/host/wait.ts";
import { cPrograms } from "../../src/provider/guest/c-programs.ts";
import { Daemon } from "../../src/provider/guest/daemon.ts";
import { commandIn, makeRoot } from "../kind/rig/roots.ts";
import { quietContext } from "./live-node.ts";

/** Unpacked into the cache, since installing the package would start a service. */
const DEBIAN_PROMETHEUS = {
  name: "prometheus",
  activity: "Fetch Debian's Prometheus",
  settings: [],
  sources: [],
  build: async (site) => rename(await makeRoot("root", ["prometheus"], site), join(site.output, "root")),
};

/**
 * A real Prometheus on loopback, which scrapes each second until `cleanup` stops it. It returns once every job has been
 * scraped. `files` are written beside its configuration, so a scrape config can name a certificate by a relative path.
 */
export async function startPrometheus(scrapeConfigs, cleanup, { files = {}, pathPrefix = "" } = {}) {
  const directory = await makeScratch(tmpdir(), cleanup);
  const config = JSON.stringify({ global: { scrape_interval: "1s" }, scrape_configs: scrapeConfigs });
  for (const [name, text] of Object.entries({ ...files, "prometheus.yml": config }))
    await writeFile(join(directory, name), text, { mode: 0o600 });
  const address = `${LOOPBACK}:${await findFreePort()}`;
  const url = `http://${address}${pathPrefix}`;
  const flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", `--web.listen-address=${address}`];
  const root = join(await ensureBuilt(DEBIAN_PROMETHEUS, quietContext), "root");
  const daemon = new Daemon("prometheus", [...commandIn(root, "prometheus"), ...flags, `--web.external-url=${url}`], {
    directory,
    cPrograms: await ensureBuilt(cPrograms, quietContext),
  });
  cleanup.defer(() => daemon.stop());

  const ask = (path) =>
    fetch(`${url}/api/v1/${path}`)
      .then(async (reply) => (await reply.json()).data)
      .catch(() => undefined);
  /** Until the query has a result. */
  const waitForSeries = (promql, seconds = 60) =>
    waitFor(`a result of ${promql}`, { seconds, signal: daemon.signal }, async () => {
      return (await ask(`query?${new URLSearchParams({ query: promql })}`))?.result.length > 0;
    });
  await waitForSeries(`count(count by (job) (up == 1)) == ${scrapeConfigs.length}`).catch(async (error) => {
    const faults = (await ask("targets"))?.activeTargets.map(({ lastError }) => lastError) ?? [];
    throw new Error([error.message, ...faults].join("\n"));
  });
  return { url, waitForSeries };
}
