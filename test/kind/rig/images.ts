import { copyFile, mkdir, readFile, rename, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { packagePath } from "../../../src/host/paths.ts";
import { tarOf } from "../../../src/host/tar.ts";
import { KUBERNETES_VERSION } from "../../../src/provider/vm/kubernetes-programs.ts";
import { imageArchive } from "../../../src/provider/vm/oci-image.ts";
import { makeRoot, packRoot } from "./roots.ts";

export const ETCD_TAG = "3.5.16-0";
const CONTROL_PLANE = ["kube-apiserver", "kube-controller-manager", "kube-scheduler"];
const NODE_PROGRAMS = ["kubeadm", "kubelet", "kubectl"];
export const SERVER_PROGRAMS = [...CONTROL_PLANE, ...NODE_PROGRAMS].filter((name) => name !== "kubectl");
const GLIBC = ["libc.so.6", "libresolv.so.2", "libpthread.so.0", "libdl.so.2"];

/**
 * Docker takes minutes to load a large image under emulation. kind mounts the engine's /lib/modules into
 * every node, so the node's large files wait in `shared`, a folder below it, and the image only links to them.
 */
export async function buildNodeImage(site, { programs, stress, shared }) {
  const packages = ["systemd", "containerd", "runc", "mount", "coreutils", "dash", "etcd-server"];
  const root = await makeRoot("node", packages, site, packagePath("test/kind/rig/node"));
  await writeFile(join(root, "kind/version"), `v${KUBERNETES_VERSION}\n`);
  await mkdir(join(root, "etc/kubernetes/manifests"), { recursive: true });

  for (const name of NODE_PROGRAMS) await copyFile(join(programs, name), join(root, "usr/bin", name));
  for (const name of [...NODE_PROGRAMS, "containerd", "containerd-shim-runc-v2", "ctr"]) {
    await rename(join(root, "usr/bin", name), join(shared, name));
    await symlink(`/lib/modules/rig/${name}`, join(root, "usr/bin", name));
  }
  await writeFile(join(shared, "control-plane.tar"), await controlPlaneImage(root, programs));
  const idler = await readFile(stress);
  const pause = await tarOf({ pause: idler, provisioner: idler, "dns-shaped": idler });
  await writeFile(join(shared, "pause.tar"), await imageArchive(["registry.k8s.io/pause:3.10.1"], pause, ["/pause"]));
  await packRoot(root, join(site.output, "node.tar"), site.signal, [
    "bin/etcd",
    "multi-user.target.wants",
    "containerd-shim",
    "containerd-shim-runc-v1",
    "perl*",
    "gconv",
  ]);
}

/** One image under all four of the names that kubeadm asks for. */
async function controlPlaneImage(root, programs) {
  const libraries = join(root, "usr/lib/x86_64-linux-gnu");
  const sources = [
    ...CONTROL_PLANE.map((name) => [`usr/bin/${name}`, join(programs, name)]),
    ["usr/bin/etcd", join(root, "usr/bin/etcd")],
    ...GLIBC.map((name) => [`lib/${name}`, join(libraries, name)]),
    ["lib64/ld-linux-x86-64.so.2", join(libraries, "ld-linux-x86-64.so.2")],
  ];
  const files = Object.fromEntries(
    await Promise.all(sources.map(async ([name, path]) => [name, await readFile(path)])),
  );
  const names = [
    ...CONTROL_PLANE.map((name) => `registry.k8s.io/${name}:v${KUBERNETES_VERSION}`),
    `registry.k8s.io/etcd:${ETCD_TAG}`,
  ];
  return imageArchive(names, await tarOf(files), []);
}

export async function buildBuilderImage(site) {
  const root = await makeRoot("builder", ["gcc", "libc6-dev", "dash"], site);
  const leftOut = ["lto1", "*lto-dump*", "lib*san.*", "*gprofng*", "*ld.gold", "*dwp", "gconv"];
  await packRoot(root, join(site.output, "builder.tar"), site.signal, leftOut);
}
