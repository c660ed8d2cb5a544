import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { delimiter, join } from "node:path";
import { buffer } from "node:stream/consumers";
import { gunzipSync } from "node:zlib";
import { unpackTar } from "modern-tar";
import { afterAll, afterEach, expect, test, vi } from "vitest";
import { LOOPBACK } from "../../src/host/ports.ts";
import { ensureStressImage, stressImageName } from "../../src/provider/kind/stress-image.ts";
import { MachineError } from "../../src/util/errors.ts";
import { silentProgress } from "../../src/util/progress.ts";
import { temporaryFolder } from "../support/cli.ts";

const BUILDER = "builder.invalid/gcc";
const info = { ID: "mock" };
const answerBuild = vi.fn();

// One engine for the file, since testcontainers keeps its first client.
const server = createServer(async (request, response) => {
  const { pathname, searchParams } = new URL(request.url, "http://mock");
  const body = await buffer(request);
  if (pathname === "/build") answerBuild(response, Object.fromEntries(searchParams), body);
  else response.end(JSON.stringify(pathname === "/info" ? info : []));
});
await once(server.listen(0, LOOPBACK), "listening");
afterAll(() => void server.close());
afterEach(() => vi.unstubAllEnvs());

function buildWith(answer) {
  answerBuild.mockImplementation(answer);
  const folder = temporaryFolder();
  writeFileSync(join(folder, "docker"), `#!/bin/sh\n[ "$*" = "image inspect ${BUILDER}" ]\n`, { mode: 0o755 });
  // The user's own settings could name another engine.
  vi.stubEnv("HOME", folder);
  const engine = {
    endpoint: `tcp://${LOOPBACK}:${server.address().port}`,
    env: { PATH: folder + delimiter + process.env.PATH },
    info,
  };
  return ensureStressImage(engine, BUILDER, { progress: silentProgress, signal: new AbortController().signal });
}

const linesOf = (...messages) => messages.map((message) => `${JSON.stringify(message)}\r\n`).join("");

test("the engine gets the Dockerfile, the C sources and nothing else, with the user's proxy", async () => {
  vi.stubEnv("ALL_PROXY", "socks5://proxy.invalid");
  const image = await buildWith((response) => response.end(linesOf({ stream: "Successfully built 0a1b\n" })));
  const [, query, body] = answerBuild.mock.lastCall;
  expect(image).toBe(stressImageName(BUILDER));
  expect(query).toMatchObject({
    t: image,
    dockerfile: "Dockerfile.stress",
  });
  expect(JSON.parse(query.buildargs)).toMatchObject({ BUILDER_IMAGE: BUILDER, ALL_PROXY: "socks5://proxy.invalid" });
  expect(query.buildargs).not.toContain('"HOME"');
  const names = (await unpackTar(gunzipSync(body))).map(({ header }) => header.name);
  expect(names).toContain("src/provider/stress/main.c");
  expect(names.filter((name) => !name.startsWith("src/provider/stress"))).toEqual(["Dockerfile.stress"]);
});

test.each([
  [
    "a refused request",
    (response) => response.writeHead(403).end('{"message":"builds are denied"}'),
    /builds are denied/,
  ],
  ["a dropped connection", (response) => response.destroy(), /socket hang up/],
  ["an answer that breaks off", (response) => response.write(linesOf({}), () => response.destroy()), /aborted/],
  [
    "a failed step",
    (response) => response.end(linesOf({ stream: "E: no network\n" }, { errorDetail: { message: "code: 100" } })),
    /code: 100\n.*E: no network/,
  ],
])("%s is an error that gives the cause", async (_, answer, cause) => {
  const error = await buildWith(answer).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(MachineError);
  expect(error.message).toMatch(/^cannot build the stress image: /);
  expect(error.message).toMatch(cause);
  expect(error.message).toContain(`docker build --tag ${stressImageName(BUILDER)} `);
});
