import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { ensureBuilt } from "../../src/host/cache.ts";
import { cacheDirectory } from "../../src/host/paths.ts";
import { findProgram } from "../../src/host/programs.ts";
import { tarOf } from "../../src/host/tar.ts";
import { pinnedKind } from "../../src/provider/kind/kind-program.ts";
import { ETCD_VERSION, KUBERNETES_VERSION, kubernetesPrograms } from "../../src/provider/vm/kubernetes-programs.ts";
import { silentProgress } from "../../src/util/progress.ts";
import { temporaryFolder } from "../support/cli.ts";

const sha256 = (content) => createHash("sha256").update(content).digest("hex");
const etcd = gzipSync(await tarOf({ [`etcd-v${ETCD_VERSION}-linux-amd64/etcd`]: "the etcd" }));
const BIN = `/v${KUBERNETES_VERSION}/bin/linux/amd64`;
const FILES = {
  [`${BIN}/kubelet`]: "the kubelet",
  [`${BIN}/kubelet.sha256`]: sha256("the kubelet"),
  [`${BIN}/kube-apiserver`]: "the API server",
  [`${BIN}/kube-apiserver.sha256`]: `${sha256("the API server")}  kube-apiserver\n`,
  "/etcd.tar.gz": etcd,
};

afterEach(() => vi.unstubAllEnvs());

const kubernetesAt = (origin) =>
  kubernetesPrograms("1.34", {
    kubernetesUrl: origin,
    etcd: { url: `${origin}/etcd.tar.gz`, checksum: { sha256: sha256(etcd) } },
  });

/** Builds the part on a machine with no conda, from a release server on loopback. */
async function fetchFrom(files, partAt = kubernetesAt) {
  const server = createServer(({ url }, response) => response.writeHead(files[url] ? 200 : 404).end(files[url]));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const bin = join(temporaryFolder(), "bin");
  mkdirSync(bin);
  for (const program of ["tar", "gzip", "bash"]) symlinkSync(findProgram(program), join(bin, program));
  vi.stubEnv("PATH", bin);
  vi.stubEnv("XDG_CACHE_HOME", temporaryFolder());
  const origin = `http://127.0.0.1:${server.address().port}`;
  return ensureBuilt(partAt(origin), { progress: silentProgress, signal: new AbortController().signal });
}

test("without conda, the programs come from the release downloads", async () => {
  const directory = await fetchFrom(FILES);
  const paths = readdirSync(directory)
    .filter((name) => !name.startsWith("."))
    .map((name) => join(directory, name));
  expect(paths.map((path) => readFileSync(path, "utf8"))).toEqual(["the etcd", "the API server", "the kubelet"]);
  expect(paths.every((path) => statSync(path).mode & 0o100)).toBe(true);
});

test.each([
  [`${BIN}/kubelet`, "tampered", "has the checksum"],
  ["/etcd.tar.gz", "tampered", "has the checksum"],
  [`${BIN}/kube-apiserver.sha256`, undefined, "HTTP 404"],
])("nothing is kept when %s is %s", async (path, content, message) => {
  await expect(fetchFrom({ ...FILES, [path]: content })).rejects.toThrow(message);
  expect(readdirSync(cacheDirectory())).toEqual([]);
});

test("without conda, kind comes from its release for this platform", async () => {
  const name = `/kind-${process.platform}-${{ x64: "amd64", arm64: "arm64" }[process.arch]}`;
  const directory = await fetchFrom(
    { [name]: "the kind", [`${name}.sha256sum`]: `${sha256("the kind")}  kind\n` },
    pinnedKind,
  );
  expect(readFileSync(join(directory, "kind"), "utf8")).toBe("the kind");
});
