import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { findKvmObstacle } from "../../src/provider/guest/accelerator.ts";
import { bootGuest } from "../../src/provider/guest/guest.ts";
import { layOutMemory } from "../../src/provider/guest/guest-memory.ts";
import { GiB } from "../../src/util/quantity.ts";
import { oomlab, processesUnder, startOomlab, temporaryFile, temporaryFolder } from "../support/cli.ts";
import { buildGuestParts } from "../support/guest-parts.ts";
import { quietContext } from "../support/live-node.ts";
import { startSmallRun } from "../support/small-run.ts";

function expectNothingLeftIn(TMPDIR) {
  expect(processesUnder(TMPDIR)).toEqual([]);
  expect(readdirSync(TMPDIR)).toEqual([]);
}

test("Ctrl-C keeps the finished trials and leaves nothing else", async () => {
  const [TMPDIR, out] = [temporaryFolder(), temporaryFolder()];
  const args = ["--cluster", "vm", "--formula", "proposed", "--node-memory", "16Gi", "--trials", "5", "--out", out];
  const run = startOomlab(args, { env: { TMPDIR } });
  await run.saw(/start +Trial 2\/5/);
  expect(processesUnder(TMPDIR).map(({ name }) => name)).toEqual(
    expect.arrayContaining(["etcd", "kube-apiserver", "qemu-system-x86"]),
  );
  run.child.kill("SIGINT");
  expect((await run.ended).code).toBe(130);
  expectNothingLeftIn(TMPDIR);

  const { code, stdout } = await oomlab(["report", out, "--json"]);
  expect(code).toBe(3);
  expect(JSON.parse(stdout).results[0].trials).toMatchObject([{ valid: true, node: { capacityBytes: 16 * GiB } }]);
});

test("after a SIGKILL, the guest and its control plane end by themselves", async () => {
  const run = startSmallRun(1);
  await run.saw(/start +Start Kubernetes/);
  expect(processesUnder(run.TMPDIR).length).toBeGreaterThanOrEqual(3);
  run.child.kill("SIGKILL");
  await expect.poll(() => processesUnder(run.TMPDIR), { timeout: 60_000 }).toEqual([]);
});

test("a node that cannot start exits 4 with the end of its log", async () => {
  const TMPDIR = temporaryFolder();
  const cluster = temporaryFile("broken.yaml", "type: vm\nkubelet: { imageGCLowThresholdPercent: 200 }\n");
  const { code, stdout, stderr } = await oomlab(["--cluster", cluster, "--node-memory", "4Gi"], { env: { TMPDIR } });
  expect([code, stdout]).toEqual([4, ""]);
  expect(stderr).toMatch(/the node did not start[\s\S]*imageGCLowThresholdPercent[\s\S]*kubelet ended/);
  expectNothingLeftIn(TMPDIR);
});

test("a guest that is offered KVM first boots with it, or else is emulated", async () => {
  const { image, cPrograms } = await buildGuestParts();
  const folders = { directory: temporaryFolder(), cPrograms };
  const spec = { cpus: 1, memory: layOutMemory(2 * GiB, GiB), image, layers: [], guestPorts: [], hostPorts: [] };
  const guest = await bootGuest(spec, ["kvm", "tcg"], folders, quietContext.signal);
  await guest[Symbol.asyncDispose]();
  expect(findKvmObstacle(2 * GiB) ? ["tcg"] : ["kvm", "tcg"]).toContain(guest.accelerator);
  expect(processesUnder(folders.directory)).toEqual([]);
});
