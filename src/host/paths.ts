import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

/** A file that ships with oomlab. The sources and their compiled form lie equally deep. */
export function packagePath(...parts: string[]): string {
  return join(fileURLToPath(new URL("../..", import.meta.url)), ...parts);
}

export function cacheDirectory(): string {
  return resolve(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "oomlab");
}

/** How this user starts oomlab, for messages that name the next command to type. */
export function commandLine(...words: string[]): string {
  if (!["chaos", "nightly", "setup", "test"].includes(process.env.npm_lifecycle_event ?? ""))
    return ["oomlab", ...words].join(" ");
  const [script, rest] = words[0] === "setup" ? ["setup", words.slice(1)] : ["chaos", words];
  return ["npm run", script, ...(rest.length > 0 ? ["--", ...rest] : [])].join(" ");
}
