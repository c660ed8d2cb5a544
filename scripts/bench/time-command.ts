import { spawnSync } from "node:child_process";
import { packagePath } from "../../src/host/paths.ts";

const PRINT_PEAK = 'data:text/javascript,process.on("exit",()=>console.error("peak",process.resourceUsage().maxRSS))';

export function compile(): void {
  spawnSync(packagePath("node_modules/.bin/tsc"), { cwd: packagePath(), stdio: "inherit" });
}

/** The summary has the compiled command's time, peak resident size and exit code. */
export function timeCommand(
  words: string[],
  nodeOptions: string[] = [],
): { summary: string; stdout: string; stderr: string } {
  const startedAt = performance.now();
  const { status, stdout, stderr } = spawnSync(
    process.execPath,
    [...nodeOptions, `--import=${PRINT_PEAK}`, packagePath("dist/cli/main.js"), ...words],
    { encoding: "utf8", maxBuffer: Infinity },
  );
  const seconds = ((performance.now() - startedAt) / 1000).toFixed(1);
  const peakMib = Math.round(Number(/^peak (\d+)/m.exec(stderr)?.[1]) / 1024);
  return { summary: `${seconds} s, ${peakMib} MiB, exit ${status}`, stdout, stderr };
}
