import { homedir } from "node:os";
import { join, parse, resolve } from "node:path";
import { fileURLToPath } from "node:url";

/** A file that ships with oomlab. This works from `src/` and from `dist/`, which are at the same depth. */
export function packagePath(...parts: string[]): string {
  return join(fileURLToPath(new URL("../..", import.meta.url)), ...parts);
}

export function cacheDirectory(): string {
  return resolve(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "oomlab");
}

/** `kubectl oomlab` if oomlab was started as a kubectl plugin, and otherwise `oomlab`. */
export function commandName(): string {
  return parse(process.argv[1] ?? "").name === "kubectl-oomlab" ? "kubectl oomlab" : "oomlab";
}

/** A command in the form in which this user started oomlab, for messages that name the next command to type. */
export function commandLine(...words: string[]): string {
  const name = commandName();
  const isNpmScript = ["chaos", "nightly", "setup", "test"].includes(process.env.npm_lifecycle_event ?? "");
  if (name !== "oomlab" || !isNpmScript) return [name, ...words].join(" ");
  const [script, rest] = words[0] === "setup" ? ["setup", words.slice(1)] : ["chaos", words];
  return ["npm run", script, ...(rest.length > 0 ? ["--", ...rest] : [])].join(" ");
}
