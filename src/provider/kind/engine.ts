import { z } from "zod";
import { LOOPBACK } from "../../host/ports.ts";
import { findProgram, runProgram } from "../../host/programs.ts";
import { withTimeLimit } from "../../host/wait.ts";
import { MachineError, messageOf } from "../../util/errors.ts";

const ANSWER_SECONDS = 30;
const LOCAL_HOSTS = [LOOPBACK, "localhost", "[::1]"];

const infoSchema = z.object({
  ID: z.string(),
  ServerVersion: z.string(),
  OSType: z.string(),
  OperatingSystem: z.string(),
  CgroupVersion: z.string().default("1"),
  MemTotal: z.number(),
  SecurityOptions: z.array(z.string()).nullish(),
});

export type EngineInfo = z.output<typeof infoSchema>;

/** One Docker engine, reached only through its API and CLI. */
export interface Engine {
  endpoint: string;
  info: EngineInfo;
  /** Makes docker, and so kind, use this engine and no other. */
  env: NodeJS.ProcessEnv;
}

/** Why an engine cannot run trials, and what to do about it. */
export class UnfitEngineError extends MachineError {
  readonly state: string;
  readonly remedy: string;

  constructor(state: string, remedy: string) {
    super(`kind cannot be used: ${state}. To fix that, ${remedy}`);
    this.state = state;
    this.remedy = remedy;
  }
}

/** The engine that `docker` would use now. */
export async function findEngine(runSignal: AbortSignal): Promise<Engine> {
  if (!findProgram("docker"))
    throw new UnfitEngineError("there is no docker on PATH", "install Docker, or use --cluster vm");
  const signal = withTimeLimit("docker", { seconds: ANSWER_SECONDS, signal: runSignal });
  try {
    const endpoint = (
      await runProgram(["docker", "context", "inspect", "--format", "{{.Endpoints.docker.Host}}"], { signal })
    ).trim();
    requireLocal(endpoint);
    // A node image of another architecture than the engine's never starts.
    const { DOCKER_CONTEXT: _context, DOCKER_DEFAULT_PLATFORM: _platform, ...inherited } = process.env;
    const env = { ...inherited, DOCKER_HOST: endpoint, KIND_EXPERIMENTAL_PROVIDER: "docker" };
    const info = JSON.parse(await runProgram(["docker", "info", "--format", "{{json .}}"], { signal, env }));
    if (info.ServerErrors?.length > 0) throw new Error(info.ServerErrors[0]);
    return { endpoint, env, info: infoSchema.parse(info) };
  } catch (error) {
    runSignal.throwIfAborted();
    if (error instanceof UnfitEngineError) throw error;
    const cause = messageOf(error)
      .split("\n")
      .at(-1)
      ?.replace(/^ *\| /, "");
    throw new UnfitEngineError(`no Docker engine answers (${cause})`, "start Docker, or use --cluster vm");
  }
}

export function docker({ env }: Engine, words: string[], signal: AbortSignal): Promise<string> {
  return runProgram(["docker", ...words], { signal, env });
}

/** Runs a shell script in a container, and returns what it printed. */
export function runIn(
  { env }: Engine,
  container: string,
  script: string,
  options: { signal: AbortSignal; input?: string },
): Promise<string> {
  return runProgram(["docker", "exec", "--interactive", container, "sh", "-ec", script], { ...options, env });
}

/** kind offers the API server on the engine's loopback, which another machine cannot reach. */
function requireLocal(endpoint: string): void {
  const { protocol, hostname } = new URL(endpoint);
  if (protocol === "unix:" || (protocol === "tcp:" && LOCAL_HOSTS.includes(hostname))) return;
  throw new UnfitEngineError(`the engine at ${endpoint} is not on this machine`, "run oomlab on the engine's machine");
}
