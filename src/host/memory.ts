import { existsSync, readFileSync } from "node:fs";
import { freemem } from "node:os";

const CGROUP_STATISTICS = "/sys/fs/cgroup/memory.stat";

/**
 * The memory that the host can give without swapping, but no more than is left under any cgroup limit on this process.
 */
export function availableHostBytes(): number {
  // A cgroup counts its page cache as used, and after a build that is most of its limit.
  const statistics = existsSync(CGROUP_STATISTICS) ? readFileSync(CGROUP_STATISTICS, "utf8") : "";
  const cacheBytes = Number(/^inactive_file (\d+)/m.exec(statistics)?.[1] ?? 0);
  return Math.min(
    freemem(),
    process.constrainedMemory() || Number.POSITIVE_INFINITY,
    process.availableMemory() + cacheBytes,
  );
}
