import { tmpdir } from "node:os";
import { cacheDirectory } from "../host/paths.ts";
import { removeAbandonedScratch } from "../host/scratch.ts";

/** Removes what killed runs left behind, and nothing of a live one. Returns what it removed. */
export async function removeLeftovers(): Promise<string[]> {
  return [...(await removeAbandonedScratch(tmpdir())), ...(await removeAbandonedScratch(cacheDirectory()))];
}
