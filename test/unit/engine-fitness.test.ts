import { expect, test } from "vitest";
import { requireFitEngine, requireFitKernel } from "../../src/provider/kind/fitness.ts";
import { GiB } from "../../src/util/quantity.ts";
import { oomlab, temporaryFolder } from "../support/cli.ts";

const settings = { memory: 2 * GiB, worker: false };
const info = {
  OSType: "linux",
  CgroupVersion: "2",
  MemTotal: 8 * GiB,
  SecurityOptions: ["name=seccomp,profile=builtin"],
};
const probe = { availableBytes: 7 * GiB, setsNegativeScores: true, readsKernelLog: true, hasMemoryController: true };

test.each([
  [{ CgroupVersion: "1" }, /cgroup v1.*unified_cgroup_hierarchy/],
  [{ SecurityOptions: ["name=rootless"] }, /rootless.*runs as root/],
  [{ OSType: "windows" }, /Linux containers/],
  [{ MemTotal: 2 * GiB }, /\b2Gi\D+3\.25Gi/],
])("an engine with %j is refused with cause and remedy", (fault, message) => {
  expect(() => requireFitEngine(info, settings)).not.toThrow();
  expect(() => requireFitEngine({ ...info, ...fault }, settings)).toThrow(message);
});

test.each([
  [{ setsNegativeScores: false }, /negative oom_score_adj/],
  [{ readsKernelLog: false }, /kernel's log/],
  [{ hasMemoryController: false }, /cgroup_enable=memory/],
  [{ availableBytes: GiB }, /1Gi of memory available/],
])("a kernel with %j is refused", (fault, message) => {
  expect(() => requireFitKernel(probe, settings)).not.toThrow();
  expect(() => requireFitKernel({ ...probe, ...fault }, settings)).toThrow(message);
});

test("with no engine, kind is refused and the default is vm", async () => {
  const env = { DOCKER_HOST: `unix://${temporaryFolder()}/absent.sock` };
  expect(await oomlab(["--cluster", "kind"], { env })).toMatchObject({
    code: 4,
    stderr: expect.stringContaining("or use --cluster vm"),
  });
  expect(await oomlab(["--dry-run"], { env })).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/^Cluster: vm, because .*docker/i),
  });
});
