import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { readdirSync, statSync } from "node:fs";
import { get } from "node:https";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { findFreePort } from "../../src/host/ports.ts";
import { openProvider } from "../../src/provider/choose-provider.ts";
import { makeCredentials } from "../../src/provider/vm/credentials.ts";
import { GiB } from "../../src/util/quantity.ts";
import { processesUnder } from "../support/cli.ts";
import { listenersOf } from "../support/listeners.ts";
import { quietContext, useLiveNode } from "../support/live-node.ts";

const NOBODY = 65534;

vi.mock("../../src/host/ports.ts", { spy: true });

const live = useLiveNode(async (cleanup) => {
  // The first port that the node is offered has just been taken.
  const squatter = createServer((socket) => socket.destroy()).listen(0, "127.0.0.1");
  await once(squatter, "listening");
  cleanup.defer(() => squatter.close());
  vi.mocked(findFreePort).mockResolvedValueOnce(squatter.address().port);
  const plan = { node: { nodeMemoryBytes: 2 * GiB, groupKill: true }, footprintBytes: 0, pods: [] };
  return (await openProvider("vm")).start([plan], quietContext);
});

const nodeFolder = () =>
  join(
    tmpdir(),
    readdirSync(tmpdir()).find((name) => name.startsWith(`oomlab-scratch-${process.pid}-`)),
  );

async function addresses() {
  const { api, node } = live.connection;
  const kubeletPort = (await api.readNode(node.name)).status.daemonEndpoints.kubeletEndpoint.Port;
  return { apiServer: new URL(node.kubeConfig.getCurrentCluster().server).host, kubelet: `127.0.0.1:${kubeletPort}` };
}

test("a node whose port was taken starts on others", () => {
  expect(findFreePort).toHaveBeenCalledTimes(4);
});

test("only the API server and the kubelet have a port, on loopback; etcd has sockets, and QEMU's monitor neither", async () => {
  const { apiServer, kubelet } = await addresses();
  const programs = processesUnder(nodeFolder()).filter(({ name }) => name !== "busybox");
  expect(Object.fromEntries(programs.map(({ name, pid }) => [name, listenersOf(pid)]))).toEqual({
    etcd: ["etcd:2379", "etcd:2380"],
    "kube-apiserver": [apiServer],
    "qemu-system-x86": [kubelet],
  });
});

test("the API server and the kubelet refuse a request with no credentials, or with another run's", async () => {
  const { kubeConfig, name } = live.connection.node;
  const decoded = (data) => Buffer.from(data, "base64");
  const ca = decoded(kubeConfig.getCurrentCluster().caData);
  const { certData, keyData } = kubeConfig.getCurrentUser();
  const { admin: stranger } = await makeCredentials(name, ["127.0.0.1"]);
  const statusOf = async (url, identity) =>
    (await once(get(url, { ca, ...identity }), "response"))[0].resume().statusCode;

  const { apiServer, kubelet } = await addresses();
  for (const url of [`https://${apiServer}/version`, `https://${kubelet}/pods`]) {
    expect(await statusOf(url, { cert: decoded(certData), key: decoded(keyData) })).toBe(200);
    expect(await statusOf(url, {})).toBe(401);
    expect(await statusOf(url, { cert: stranger.certificate, key: stranger.key })).toBe(401);
  }
});

test("etcd's sockets and the keys are in a folder that only this user can enter", () => {
  expect(readdirSync(nodeFolder())).toEqual(expect.arrayContaining(["etcd:2379", "etcd:2380", "api-server.key"]));
  expect(statSync(nodeFolder()).mode & 0o777).toBe(0o700);
});

test.runIf(process.getuid() === 0)("another user cannot connect to etcd", () => {
  const script =
    "net.connect(process.argv[1], function () { console.log('open'); this.destroy(); }).on('error', ({ code }) => console.log(code))";
  const connectAs = (uid) =>
    spawnSync(process.execPath, ["-e", `process.setuid(${uid}); ${script}`, join(nodeFolder(), "etcd:2379")], {
      encoding: "utf8",
    }).stdout;
  expect([connectAs(0), connectAs(NOBODY)]).toEqual(["open\n", "EACCES\n"]);
});
