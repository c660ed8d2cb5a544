import { cp } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { MachineError, messageOf } from "../../errors.ts";
import { fingerprint } from "../../host/cache.ts";
import { Cleanup } from "../../host/cleanup.ts";
import { packagePath } from "../../host/paths.ts";
import { makeScratch } from "../../host/scratch.ts";
import { within } from "../../host/wait.ts";
import type { Context } from "../../progress.ts";
import { STRESS_REPOSITORY, STRESS_SOURCES } from "../stress-program.ts";
import { docker, type Engine } from "./engine.ts";
import { loadTestcontainers } from "./testcontainers.ts";

const DOCKERFILE = "Dockerfile.stress";
const BUILD_SECONDS = 1200;

export function stressImageName(builderImage: string): string {
  return `${STRESS_REPOSITORY}:${fingerprint(builderImage, [packagePath(DOCKERFILE), ...STRESS_SOURCES])}`;
}

export async function hasImage(engine: Engine, image: string, signal: AbortSignal): Promise<boolean> {
  const found = await docker(engine, ["image", "inspect", image], signal).catch(() => signal.throwIfAborted());
  return found !== undefined;
}

export async function ensurePulled(engine: Engine, image: string, { progress, signal }: Context): Promise<void> {
  if (await hasImage(engine, image, signal)) return;
  await progress.step(`Pull ${image.split("@")[0]}`, () => docker(engine, ["pull", "--quiet", image], signal));
}

/** Builds it once for each engine and version of the source. */
export async function ensureStressImage(engine: Engine, builderImage: string, context: Context): Promise<string> {
  const { progress, signal } = context;
  const image = stressImageName(builderImage);
  if (await hasImage(engine, image, signal)) return image;
  // The library hides why a build failed, and a failed pull is the likeliest cause.
  await ensurePulled(engine, builderImage, context);
  await progress.step("Build the stress image", async () => {
    await using cleanup = new Cleanup();
    const buildContext = await makeScratch(tmpdir(), cleanup);
    for (const path of [DOCKERFILE, "src/stress"])
      await cp(packagePath(path), join(buildContext, path), { recursive: true });
    const { GenericContainer } = await loadTestcontainers(engine);
    const build = GenericContainer.fromDockerfile(buildContext, DOCKERFILE)
      .withBuildArgs({ BUILDER_IMAGE: builderImage })
      .build(image, { deleteOnExit: false });
    await within("the build", { seconds: BUILD_SECONDS, signal }, build).catch((error: unknown) => {
      signal.throwIfAborted();
      const command = `docker build --file ${DOCKERFILE} --build-arg BUILDER_IMAGE=${builderImage} .`;
      throw new MachineError(
        `cannot build the stress image: ${messageOf(error)}. To see why, run in ${packagePath()}: ${command}`,
      );
    });
  });
  return image;
}

/** Returns the names of the images that it removed. */
export async function removeStressImages(engine: Engine, signal: AbortSignal): Promise<string[]> {
  const listing = await docker(engine, ["images", "--format", "{{.Repository}}:{{.Tag}}", STRESS_REPOSITORY], signal);
  const images = listing.split("\n").filter(Boolean);
  if (images.length > 0) await docker(engine, ["rmi", ...images], signal);
  return images;
}
