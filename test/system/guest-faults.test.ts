import { expect, onTestFinished, test, vi } from "vitest";
import { loadWorkload, run } from "../../src/index.ts";
import { Helper } from "../../src/trial/helper.ts";
import { temporaryFolder } from "../support/cli.ts";
import { smallWorkloadFile } from "../support/small-run.ts";

async function killHelper() {
  const cgroup = (await this.readFile("/proc/self/cgroup")).replace("0::", "");
  await this.writeFile(`/sys/fs/cgroup${cgroup}/cgroup.kill`, 1);
}

function panic() {
  return this.writeFile("/proc/sysrq-trigger", "c");
}

test("when the helper is killed and then the kernel panics in mid-trial, the node is replaced and the run finishes", async () => {
  const squeeze = vi
    .spyOn(Helper.prototype, "squeeze")
    .mockImplementationOnce(killHelper)
    .mockImplementationOnce(panic);
  onTestFinished(() => squeeze.mockRestore());
  const said = [];
  const progress = { say: (line) => said.push(line), step: (_, work) => work({ update() {}, conclude() {} }) };

  const options = { cluster: "vm", formulas: ["legacy"], out: temporaryFolder(), progress };
  const [result] = (await run(await loadWorkload(smallWorkloadFile()), options)).results;
  expect(result).toMatchObject({ verdict: "held", kills: { "job/greedy": 1 } });
  expect(result.trials.map(({ reason }) => reason)).toEqual([
    expect.stringContaining("the helper ended"),
    expect.stringMatching(/QEMU ended|the helper ended/),
    null,
  ]);
  expect(new Set(result.trials.map(({ node }) => node.bootId)).size).toBe(3);
  expect(said.join("\n")).toContain("Kernel panic - not syncing: sysrq triggered crash");
});
