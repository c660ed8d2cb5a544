import type { Report } from "./report.ts";

const HEADER_BEFORE_4_19 = /^\[ pid \] {3}uid| nr_ptes | oom_adj /;
const HEADER_SINCE_6_8 = / rss_anon /;

/**
 * Linux removed the floor in mid-2020, and vendors backported that change to 4.18 and 5.4. For those kernels, the
 * version does not show whether there is a floor.
 */
export function hasBadnessFloor({ details, header = "", chosen }: Report): boolean | null {
  const [major = Number.NaN, minor = 0] = details.kernelVersion?.split(".").map(Number) ?? [];
  if (major > 5 || (major === 5 && minor >= 10) || HEADER_SINCE_6_8.test(header)) return false;
  if (major < 4 || (major === 4 && minor < 18) || chosen || HEADER_BEFORE_4_19.test(header)) return true;
  return null;
}
