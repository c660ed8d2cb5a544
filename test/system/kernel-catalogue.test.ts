import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { packagePath } from "../../src/host/paths.ts";
import { CATALOGUE, outcomesIn } from "../support/catalogue.ts";
import { oomlab, processesUnder, temporaryFolder } from "../support/cli.ts";

test("on two nodes at once, each kernel decides every shipped workload as on record", async () => {
  const [TMPDIR, out] = [temporaryFolder(), temporaryFolder()];
  const releases = { 6.1: /^6\.1\./, 6.12: /^6\.12\./, latest: /^(?!6\.12?\.)/ };
  const kernels = Object.keys(releases).flatMap((version) => ["--kernel", version]);
  const options = [
    "--formula",
    "all",
    "--baseline",
    packagePath("baseline.json"),
    "--jobs",
    "2",
    "--out",
    out,
    "--json",
  ];
  const { code, stdout, stderr } = await oomlab(["--all", "--cluster", "kernel", ...kernels, ...options], {
    env: { TMPDIR },
  });
  expect(code, stderr).toBe(0);

  for (const [version, release] of Object.entries(releases)) {
    const results = JSON.parse(stdout).results.filter(({ kernelVersion }) => kernelVersion === version);
    expect(outcomesIn(results)).toEqual(CATALOGUE);
    for (const { node } of results.flatMap(({ trials }) => trials))
      expect(node).toMatchObject({ kernel: expect.stringMatching(release), kubelet: null });
  }
  expect(stderr).toContain("Linux 6.1 cannot boot a guest of 1Ti");
  for (const name of ["report.html", "report.md", "junit.xml"])
    expect(readFileSync(join(out, name), "utf8"), name).toMatch(/no kubelet/);
  expect(readFileSync(join(out, "report.md"), "utf8")).toContain("No cell differs between the versions");
  expect([processesUnder(TMPDIR), readdirSync(TMPDIR)]).toEqual([[], []]);
});
