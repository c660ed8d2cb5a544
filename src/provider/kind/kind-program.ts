import { join } from "node:path";
import { ensureBuilt, type Part } from "../../host/cache.ts";
import { fetchFromConda, findConda } from "../../host/conda.ts";
import { download } from "../../host/download.ts";
import { findProgram, runProgram } from "../../host/programs.ts";
import type { Context } from "../../util/progress.ts";

const KIND_VERSION = "0.31.0";
/** Older versions of kind cannot load an image into a node with containerd 2, which the official images have. */
const OLDEST_MINOR_VERSION = 27;
const OFFICIAL_RELEASE_URL = `https://github.com/kubernetes-sigs/kind/releases/download/v${KIND_VERSION}`;

export function pinnedKind(releaseUrl: string = OFFICIAL_RELEASE_URL): Part {
  const conda = findConda();
  const url = `${releaseUrl}/kind-${process.platform}-${process.arch === "x64" ? "amd64" : process.arch}`;
  return {
    name: "kind",
    activity: `Fetch kind ${KIND_VERSION} from ${conda ? "conda-forge" : "its official release"}`,
    settings: [KIND_VERSION, process.platform, process.arch],
    sources: [],
    build: (site) =>
      conda
        ? fetchFromConda(conda, [`kubernetes-kind==${KIND_VERSION}`], ["kind"], site)
        : download({ url, checksum: { url: `${url}.sha256sum` } }, join(site.output, "kind"), site.signal),
  };
}

/** The user's own kind, if it is recent enough. */
export async function findOwnKind(signal: AbortSignal): Promise<string | undefined> {
  const path = findProgram("kind");
  if (!path) return undefined;
  const [, major, minor] = /v(\d+)\.(\d+)/.exec(await runProgram([path, "version"], { signal }).catch(() => "")) ?? [];
  return Number(major) > 0 || Number(minor) >= OLDEST_MINOR_VERSION ? path : undefined;
}

export async function ensureKind(context: Context): Promise<string> {
  return (await findOwnKind(context.signal)) ?? join(await ensureBuilt(pinnedKind(), context), "kind");
}
