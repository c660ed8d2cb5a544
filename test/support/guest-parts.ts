import { ensureBuilt } from "../../src/host/cache.ts";
import { cPrograms } from "../../src/provider/guest/c-programs.ts";
import { DEFAULT_KERNEL } from "../../src/provider/guest/kernels.ts";
import { quietContext } from "./live-node.ts";

export async function buildGuestParts() {
  return {
    image: await ensureBuilt(DEFAULT_KERNEL.recipe, quietContext),
    cPrograms: await ensureBuilt(cPrograms, quietContext),
  };
}
