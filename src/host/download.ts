import { createHash } from "node:crypto";
import { writeFile } from "node:fs/promises";
import { MachineError, messageOf } from "../util/errors.ts";
import { withTimeLimit } from "./wait.ts";

export interface Download {
  url: string;
  /** The SHA-256 digest, or the address at which the project publishes it. */
  checksum: { sha256: string } | { url: string };
}

const DOWNLOAD_SECONDS = 1200;

/** Writes the file only if it has the right checksum. */
export async function download({ url, checksum }: Download, path: string, signal: AbortSignal): Promise<void> {
  const expected =
    "sha256" in checksum ? checksum.sha256 : (await fetchBytes(checksum.url, signal)).toString().trim().split(/\s/)[0];
  const bytes = await fetchBytes(url, signal);
  const actual = createHash("sha256").update(bytes).digest("hex");
  if (actual !== expected) throw new MachineError(`${url} has the checksum ${actual}, but should have ${expected}`);
  await writeFile(path, bytes, { mode: 0o755 });
}

async function fetchBytes(url: string, signal: AbortSignal): Promise<Buffer> {
  // Node's own fetch ignores the proxy variables. The library is slow to load, and few commands download.
  const { EnvHttpProxyAgent, fetch } = await import("undici");
  try {
    const response = await fetch(url, {
      dispatcher: new EnvHttpProxyAgent(),
      signal: withTimeLimit("the download", { seconds: DOWNLOAD_SECONDS, signal }),
    });
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    return Buffer.from(await response.arrayBuffer());
  } catch (error) {
    signal.throwIfAborted();
    throw new MachineError(`cannot download ${url}: ${messageOf((error as Error).cause ?? error)}`);
  }
}
