import { expect, test } from "vitest";
import { packagePath } from "../../src/host/paths.ts";
import { oomlab } from "../support/cli.ts";

test("the example of the explain guide is an inversion", async () => {
  const [log, manifests] = ["dmesg.txt", "cluster.yaml"].map((name) => packagePath("examples/explain", name));
  const { code, stdout } = await oomlab(["explain", log, "--manifests", manifests, "--json"]);
  expect(code).toBe(0);
  expect(JSON.parse(stdout).events).toMatchObject([
    { victim: { name: "api", oomScoreAdj: 969 }, modelAgrees: true, inversion: { answer: true } },
  ]);
});
