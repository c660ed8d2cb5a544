import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { delimiter, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { LOOPBACK } from "../../src/host/ports.ts";
import { oomlab, temporaryFolder } from "../support/cli.ts";

/** An engine that looks fit to `docker info`, and on which every other docker command fails. */
async function mockEngine(nextId) {
  const server = createServer((request, response) =>
    response.end(JSON.stringify(request.url.endsWith("/info") ? { ID: nextId() } : [])),
  );
  await once(server.listen(0, LOOPBACK), "listening");
  onTestFinished(() => void server.close());
  const info = {
    ID: nextId(),
    ServerVersion: "1",
    OSType: "linux",
    OperatingSystem: "a",
    CgroupVersion: "2",
    MemTotal: 2 ** 34,
  };
  const folder = temporaryFolder();
  const script = `#!/bin/sh
    case "$1" in
      info) echo '${JSON.stringify(info)}' ;;
      context) echo tcp://${LOOPBACK}:${server.address().port} ;;
      *) exit 1 ;;
    esac`;
  writeFileSync(join(folder, "docker"), script, { mode: 0o755 });
  return { HOME: folder, PATH: folder + delimiter + process.env.PATH };
}

test.each([
  ["gives a new id on each call", randomUUID, /Podman/],
  ["fails a command", () => "steady", /exit code 1/],
])("an engine that %s gives way to vm, unless kind was asked for", async (_, nextId, cause) => {
  const env = await mockEngine(nextId);
  const [byDefault, chosen] = await Promise.all(
    [[], ["--cluster", "kind"]].map((words) => oomlab(["--dry-run", "--json", ...words], { env })),
  );
  expect([byDefault.code, JSON.parse(byDefault.stdout).cells[0].cluster]).toEqual([0, "vm"]);
  expect(byDefault.stderr).toMatch(cause);
  expect(chosen).toMatchObject({ code: 4, stderr: expect.stringMatching(cause) });
  expect(byDefault.stderr + chosen.stderr).not.toContain("tc.host");
});
