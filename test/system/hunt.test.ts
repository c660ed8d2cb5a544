import { expect, test } from "vitest";
import { oomlab } from "../support/cli.ts";

test("a real kernel kills as hunt predicts on a full node of each shape", async () => {
  // With this seed the first two nodes have a few bystanders each.
  const sizes = ["--seed", "3", "--nodes", "3", "--samples", "1", "--confirm", "3", "--until-runaway-dies", "2"];
  const { code, stdout, stderr } = await oomlab(["hunt", ...sizes, "--cluster", "kernel", "--json"]);
  expect(stdout, stderr).not.toBe("");
  const { counts, nodes } = JSON.parse(stdout).sampledRun;
  expect(nodes.filter(({ confirmed }) => !confirmed)).toEqual([]);
  expect([code, counts.agreed]).toEqual([0, 3]);
  expect(nodes[1].killed.length).toBeGreaterThan(1);
  expect(nodes[1].killed.at(-1)).toBe(nodes[1].predicted.at(-1));
  expect(nodes[2].killed).toHaveLength(1);
});
