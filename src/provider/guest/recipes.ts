import { type HostPackage, installPackages, missingPackages } from "../../host/apt.ts";
import { ensureBuilt, isBuilt, type Part, removePart } from "../../host/cache.ts";
import { MachineError } from "../../util/errors.ts";
import type { Context } from "../../util/progress.ts";
import { QEMU } from "./accelerator.ts";

/** A part of a guest, with the host packages that it takes to build. */
export interface Recipe extends Part {
  needs: HostPackage[];
  /** It follows upstream, so `setup` fetches it again. */
  isLatest?: boolean;
}

const QEMU_PACKAGE: HostPackage = { name: "qemu-system-x86", provides: QEMU };

export function packagesToInstall(recipes: readonly Recipe[]): string[] {
  const needs = recipes.flatMap((recipe) => (isBuilt(recipe) ? [] : recipe.needs));
  return [...new Set(missingPackages([QEMU_PACKAGE, ...needs]))];
}

export async function setUpParts(recipes: readonly Recipe[], context: Context): Promise<void> {
  for (const recipe of recipes) if (recipe.isLatest) await removePart(recipe);
  await installPackages(packagesToInstall(recipes), context);
  for (const recipe of recipes) await ensureBuilt(recipe, context);
}

/** Builds what can be built without root, and then names `setupCommand` for the rest. */
export async function buildParts(recipes: readonly Recipe[], setupCommand: string, context: Context): Promise<void> {
  for (const recipe of recipes) if (missingPackages(recipe.needs).length === 0) await ensureBuilt(recipe, context);
  const missing = packagesToInstall(recipes);
  if (missing.length > 0)
    throw new MachineError(`this cluster needs these host packages: ${missing.join(", ")}. Run: ${setupCommand}`);
}
