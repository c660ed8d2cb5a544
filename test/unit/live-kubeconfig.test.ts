import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { delimiter, join } from "node:path";
import { KubeConfig } from "@kubernetes/client-node";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { LOOPBACK } from "../../src/host/ports.ts";
import { isRunning } from "../../src/host/scratch.ts";
import { readLiveCluster } from "../../src/live/read-cluster.ts";
import { InputError } from "../../src/util/errors.ts";
import { temporaryFolder } from "../support/cli.ts";
import { recordingContext, serve } from "../support/http-server.ts";
import {
  base64,
  configFor,
  credentials,
  failure,
  isolateFromRealClusters,
  mockCluster,
  TOKEN,
  writeKubeconfig,
} from "../support/mock-cluster.ts";

isolateFromRealClusters();

const read = (options = {}, context = recordingContext()) =>
  readLiveCluster({ withTables: false, withMetrics: false, ...options }, context);
const tokensOf = ({ requests }) => [...new Set(requests.map(({ headers }) => headers.authorization))];

async function refusalOf(options) {
  const error = await read(options).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(InputError);
  expect(error.message).not.toContain(TOKEN);
  return error.message;
}

/** A kubeconfig with files beside it. */
function inFolder(config, files) {
  const folder = temporaryFolder();
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text, { mode: 0o700 });
  return { folder, kubeconfig: writeKubeconfig(config, join(folder, "config")) };
}

describe("the context", () => {
  test("is from --kubeconfig, else KUBECONFIG, else the home folder", async () => {
    const { url, kubeconfig } = await mockCluster();
    writeKubeconfig(configFor(url, { name: "home" }), join(process.env.HOME, ".kube", "config"));
    expect((await read()).source).toBe("context home");
    vi.stubEnv("KUBECONFIG", writeKubeconfig(configFor(url, { name: "variable" })));
    expect((await read()).source).toBe("context variable");
    expect((await read({ kubeconfig })).source).toBe("context prod");
  });

  test("is merged from several files, of which the first wins and some may be missing or empty", async () => {
    const [first, second] = [await mockCluster(), await mockCluster()];
    const files = [
      join(temporaryFolder(), "missing"),
      writeKubeconfig(""),
      writeKubeconfig({ "current-context": "prod", users: [{ name: "prod", user: { token: "first" } }] }),
      first.kubeconfig,
      second.kubeconfig,
      writeKubeconfig(configFor(second.url, { name: "staging" })),
    ];
    vi.stubEnv("KUBECONFIG", files.join(delimiter));
    expect((await read()).source).toBe("context prod");
    expect([tokensOf(first), tokensOf(second)]).toEqual([["Bearer first"], []]);
    expect((await read({ context: "staging" })).source).toBe("context staging");
    expect(tokensOf(second)).toEqual([`Bearer ${TOKEN}`]);
    expect(await refusalOf({ context: "stagin" })).toMatch(/context stagin\b.*\bstaging\b/);
  });

  test("is a pod's service account if there is no other", async () => {
    const cluster = await mockCluster();
    const root = temporaryFolder();
    const { loadFromCluster } = KubeConfig.prototype;
    const spy = vi.spyOn(KubeConfig.prototype, "loadFromCluster").mockImplementation(function () {
      loadFromCluster.call(this, root);
    });
    onTestFinished(() => spy.mockRestore());
    vi.stubEnv("KUBERNETES_SERVICE_HOST", LOOPBACK);
    vi.stubEnv("KUBERNETES_SERVICE_PORT", String(cluster.port));
    expect(await refusalOf()).toContain("no service account");
    const folder = join(root, "var/run/secrets/kubernetes.io/serviceaccount");
    writeKubeconfig(credentials.authority, join(folder, "ca.crt"));
    writeKubeconfig("of-the-pod", join(folder, "token"));
    await read();
    expect(tokensOf(cluster)).toEqual(["Bearer of-the-pod"]);
  });

  test("is never guessed", async () => {
    expect(await refusalOf()).toMatch(/no cluster to read.*\.kube\/config.*--manifests/);
    const config = configFor((await mockCluster()).url);
    const refusalFor = (changes) => refusalOf({ kubeconfig: writeKubeconfig({ ...config, ...changes }) });
    expect(await refusalFor({ "current-context": "" })).toContain("give --context; there are prod");
    expect(await refusalFor({ clusters: null })).toContain("there is no cluster prod");
    expect(await refusalFor({ clusters: [{ name: "prod", cluster: {} }] })).toContain("server: is missing");
    expect(await refusalOf({ kubeconfig: join(temporaryFolder(), "missing") })).toContain("cannot read it");
    expect(await refusalOf({ kubeconfig: writeKubeconfig("kind: Pod") })).toContain("not a kubeconfig");
    expect(await refusalOf({ kubeconfig: writeKubeconfig(`users:\n- token: "${TOKEN}\n x: [`) })).toMatch(
      /kubeconfig:\d/,
    );
  });
});

describe("credentials", () => {
  test("may be in files beside the kubeconfig", async () => {
    const cluster = await mockCluster({ tls: { requestCert: true, ca: credentials.authority } });
    const config = configFor(cluster.url, {
      cluster: { "certificate-authority-data": undefined, "certificate-authority": "ca" },
      user: { tokenFile: "token", "client-certificate": "crt", "client-key": "key", as: "ann", "as-groups": ["sre"] },
    });
    const { certificate: crt, key } = credentials.admin;
    await read(inFolder(config, { ca: credentials.authority, token: "in-a-file\n", crt, key }));
    expect(cluster.requests[0].headers).toMatchObject({
      authorization: "Bearer in-a-file",
      "impersonate-user": "ann",
      "impersonate-group": "sre",
    });
    expect(await refusalOf(inFolder(config, {}))).toMatch(/cannot read .*ca \(ENOENT\)/);
  });

  test("stay off plain HTTP", async () => {
    const cluster = await mockCluster({ tls: null });
    await read(cluster);
    expect(tokensOf(cluster)).toEqual([undefined]);
  });

  test.each([
    { "certificate-authority-data": undefined },
    { "certificate-authority-data": base64(credentials.admin.certificate) },
    { "tls-server-name": "another.name" },
  ])("do not go to a server whose certificate is not the expected one (%#)", async (settings) => {
    const { url, requests } = await mockCluster();
    const kubeconfigWith = (more) => writeKubeconfig(configFor(url, { cluster: { ...settings, ...more } }));
    expect(await refusalOf({ kubeconfig: kubeconfigWith() })).toMatch(/TLS failed.*certificate-authority/);
    expect(requests).toEqual([]);
    await read({ kubeconfig: kubeconfigWith({ "insecure-skip-tls-verify": true }) });
    expect(requests).toHaveLength(2);
  });

  test("go through proxy-url in a tunnel", async () => {
    const [cluster, proxy] = [await mockCluster(), await serve(() => failure(405))];
    const tunnels = [];
    proxy.server.on("connect", ({ url, headers }, socket) => {
      tunnels.push([url, headers.authorization]);
      socket.write("HTTP/1.1 200 OK\r\n\r\n");
      const onward = connect(cluster.port, LOOPBACK);
      for (const end of [socket, onward]) end.on("error", () => {});
      socket.pipe(onward).pipe(socket);
    });
    await read({ kubeconfig: writeKubeconfig(configFor(cluster.url, { cluster: { "proxy-url": proxy.url } })) });
    expect(tunnels[0]).toEqual([`${LOOPBACK}:${cluster.port}`, undefined]);
    expect(tokensOf(cluster)).toEqual([`Bearer ${TOKEN}`]);
  });
});

describe("a credential plugin", () => {
  const withPlugin = ({ url }, script, command = "./plugin") =>
    inFolder(configFor(url, { user: { exec: { apiVersion: "client.authentication.k8s.io/v1", command } } }), {
      plugin: `#!/bin/sh\ncd "$(dirname "$0")"\n${script}\n`,
    });

  test("runs once, and again when its token is refused", async () => {
    const intercept = (url, { headers }) =>
      url.searchParams.has("continue") && headers.authorization === "Bearer 1" ? failure(401) : undefined;
    const cluster = await mockCluster({ podCount: 1100, intercept });
    const plugin = withPlugin(
      cluster,
      `echo "$KUBERNETES_EXEC_INFO" >> runs; printf '{"status": {"token": "%d"}}' $(wc -l < runs)`,
    );
    expect((await read(plugin)).objects).toHaveLength(1102);
    expect(tokensOf(cluster)).toEqual(["Bearer 1", "Bearer 2"]);
    const runs = readFileSync(join(plugin.folder, "runs"), "utf8").trim().split("\n");
    expect(runs.map((line) => JSON.parse(line).apiVersion)).toEqual(Array(2).fill("client.authentication.k8s.io/v1"));
  });

  test("is never quoted when it fails", async () => {
    const cluster = await mockCluster();
    for (const script of [`echo ${TOKEN}`, `echo ${TOKEN} >&2; exit 1`])
      expect(await refusalOf(withPlugin(cluster, script))).toMatch(/credential plugin .*plugin failed/);
    expect(await refusalOf(withPlugin(cluster, "", "./absent"))).toContain("Is it installed?");
  });

  test("is ended by the signal", async () => {
    const plugin = withPlugin(await mockCluster(), "echo $$ > new; mv new pid; exec sleep 50");
    const stop = new AbortController();
    const reading = read(plugin, recordingContext(stop.signal));
    const pidFile = join(plugin.folder, "pid");
    await vi.waitUntil(() => existsSync(pidFile), 20_000);
    stop.abort(new Error("stopped"));
    await expect(reading).rejects.toThrow("stopped");
    await vi.waitUntil(() => !isRunning(Number(readFileSync(pidFile, "utf8"))), 20_000);
  });
});
