import { createHash } from "node:crypto";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { delimiter, join } from "node:path";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { download } from "../../src/host/download.ts";
import { ProgramError } from "../../src/host/programs.ts";
import { kvmOverheadBytes } from "../../src/provider/guest/accelerator.ts";
import { findEngine } from "../../src/provider/kind/engine.ts";
import { explainFailedCreation } from "../../src/provider/kind/failed-creation.ts";
import { MiB, TiB } from "../../src/util/quantity.ts";
import { oomlab, temporaryFile, temporaryFolder } from "../support/cli.ts";

const signal = new AbortController().signal;
afterEach(() => vi.unstubAllEnvs());

/** A PATH whose docker describes an engine of this size. */
function pathWithDocker(MemTotal) {
  const folder = temporaryFolder();
  const info = { ID: "a", ServerVersion: "1", OSType: "linux", OperatingSystem: "a", CgroupVersion: "2", MemTotal };
  const script = `#!/bin/sh\nif [ "$1" = info ]; then echo '${JSON.stringify(info)}'; else echo unix:///absent; fi\n`;
  writeFileSync(join(folder, "docker"), script, { mode: 0o755 });
  return folder + delimiter + process.env.PATH;
}

test("where vm cannot run, an unfit engine is refused with its own remedy", async () => {
  const asMac = temporaryFile("mac.cjs", 'Object.defineProperty(process, "platform", { value: "darwin" });');
  const env = { PATH: pathWithDocker(2 ** 31), NODE_OPTIONS: `--require ${JSON.stringify(asMac)}` };
  expect(await oomlab([], { env })).toMatchObject({ code: 4, stderr: expect.stringContaining("give the engine more") });
});

test("kind does not inherit a default platform", async () => {
  vi.stubEnv("PATH", pathWithDocker(2 ** 33));
  vi.stubEnv("DOCKER_DEFAULT_PLATFORM", "linux/amd64");
  const { env } = await findEngine(signal);
  expect([env.DOCKER_HOST, env.DOCKER_DEFAULT_PLATFORM]).toEqual(["unix:///absent", undefined]);
});

test("a download goes through the proxy that the environment names", async () => {
  const origin = createServer((_, response) => response.end("kind"));
  const proxy = createServer((_, response) => response.end("kind")).on("connect", (_, socket) => {
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    origin.emit("connection", socket);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void proxy.close());
  vi.stubEnv("http_proxy", `http://127.0.0.1:${proxy.address().port}`);
  const path = join(temporaryFolder(), "kind");
  const checksum = { sha256: createHash("sha256").update("kind").digest("hex") };
  await download({ url: "http://releases.invalid/kind", checksum }, path, signal);
  expect(readFileSync(path, "utf8")).toBe("kind");
});

test("a failed kubeadm is shown by its error line, and its whole output is kept", async () => {
  vi.stubEnv("XDG_CACHE_HOME", temporaryFolder());
  const cause = "error: error execution phase wait-control-plane: the kubelet is not healthy";
  const output = ["ERROR: failed to init node", cause, ...Array(40).fill("\tk8s.io/runner.go:262")].join("\n");
  const { message } = await explainFailedCreation(new ProgramError("kind failed", output)).catch((error) => error);
  expect(message).toContain(cause);
  expect(message).not.toContain("runner.go");
  expect(readFileSync(message.split("output is in ")[1], "utf8")).toBe(output);
});

test("KVM's own memory is budgeted on host kernels up to 6.8", () => {
  const releases = ["5.15.0-91-generic", "6.8.0-45-generic", "6.9.1", "7.0"];
  expect(releases.map((release) => kvmOverheadBytes(TiB, release) / MiB)).toEqual([512, 512, 0, 0]);
});
