import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import type { ContainerRuntimeClient } from "testcontainers";
import { fingerprint } from "../../host/cache.ts";
import { lastLines } from "../../host/log-tail.ts";
import { packagePath } from "../../host/paths.ts";
import { within } from "../../host/wait.ts";
import { MachineError, messageOf } from "../../util/errors.ts";
import type { Context } from "../../util/progress.ts";
import { STRESS_REPOSITORY, STRESS_SOURCES } from "../stress-program.ts";
import { docker, type Engine } from "./engine.ts";
import { loadTestcontainers } from "./testcontainers.ts";

const DOCKERFILE = "Dockerfile.stress";
const BUILD_SECONDS = 1200;
const PROXY_VARIABLE = /^(?:(?:HTTPS?|NO|ALL)_PROXY|(?:https?|no|all)_proxy)$/;

interface BuildMessage {
  stream?: string;
  errorDetail?: { message: string };
}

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
  // Unlike the engine's API, docker pulls with the user's registry logins.
  await ensurePulled(engine, builderImage, context);
  await progress.step("Build the stress image", async () => {
    const client = await (await loadTestcontainers(engine)).getContainerRuntimeClient();
    const building = build(client, image, builderImage);
    await within("the build", { seconds: BUILD_SECONDS, signal }, building).catch((error: unknown) => {
      signal.throwIfAborted();
      const command = `docker build --tag ${image} --file ${DOCKERFILE} --build-arg BUILDER_IMAGE=${builderImage} .`;
      throw new MachineError(
        `cannot build the stress image: ${messageOf(error).trim()}\nTo try it by hand, run in ${packagePath()}: ${command}`,
      );
    });
  });
  return image;
}

/** The library's `fromDockerfile` leaves a refused request as an unhandled rejection, and hides why a step failed. */
async function build(client: ContainerRuntimeClient, image: string, builderImage: string): Promise<void> {
  const { dockerode } = client.container;
  const response = await dockerode.buildImage(
    { context: packagePath(), src: [DOCKERFILE, "src/provider/stress"] },
    { t: image, dockerfile: DOCKERFILE, buildargs: { ...proxyVariables(), BUILDER_IMAGE: builderImage }, version: "1" },
  );
  const messages = await new Promise<BuildMessage[]>((resolve, reject) =>
    dockerode.modem.followProgress(response, (error, all) => (error ? reject(error) : resolve(all))),
  );
  const failure = messages.find(({ errorDetail }) => errorDetail)?.errorDetail;
  if (failure) throw new Error(`${failure.message}\n${lastLines(messages.map(({ stream = "" }) => stream).join(""))}`);
}

/** The engine knows these as build arguments of every Dockerfile, and keeps them out of the image's history. */
export function proxyVariables(env: NodeJS.ProcessEnv = process.env): Record<string, string> {
  return Object.fromEntries(
    Object.entries(env).flatMap(([name, value]) => (value && PROXY_VARIABLE.test(name) ? [[name, value]] : [])),
  );
}

/** Through the engine's API, since a docker from a snap can write no file in this process's temporary folder. */
export async function saveImage(engine: Engine, image: string, path: string, signal: AbortSignal): Promise<void> {
  const { container } = await (await loadTestcontainers(engine)).getContainerRuntimeClient();
  await pipeline(await container.dockerode.getImage(image).get(), createWriteStream(path), { signal });
}

/** The newest comes first. */
export async function listStressImages(engine: Engine, signal: AbortSignal): Promise<string[]> {
  const listing = await docker(engine, ["images", "--format", "{{.Repository}}:{{.Tag}}", STRESS_REPOSITORY], signal);
  return listing.split("\n").filter(Boolean);
}

/** Returns the names of the images that it removed. */
export async function removeStressImages(engine: Engine, signal: AbortSignal): Promise<string[]> {
  const images = await listStressImages(engine, signal);
  if (images.length > 0) await docker(engine, ["rmi", ...images], signal);
  return images;
}
