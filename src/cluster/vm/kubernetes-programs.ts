import { join } from "node:path";
import type { BuildSite, Part } from "../../host/cache.ts";
import { fetchFromConda, findConda } from "../../host/conda.ts";
import { type Download, download } from "../../host/download.ts";
import { runProgram } from "../../host/programs.ts";

export const KUBERNETES_VERSION = "1.34.3";
export const ETCD_VERSION = "3.4.16";
const ETCD_FOLDER = `etcd-v${ETCD_VERSION}-linux-amd64`;
const PROGRAMS = ["kubelet", "kube-apiserver"];

export interface Releases {
  /** The folder with each program and its `.sha256`. */
  kubernetesUrl: string;
  etcd: Download;
}

const OFFICIAL_RELEASES: Releases = {
  kubernetesUrl: `https://dl.k8s.io/release/v${KUBERNETES_VERSION}/bin/linux/amd64`,
  etcd: {
    url: `https://github.com/etcd-io/etcd/releases/download/v${ETCD_VERSION}/${ETCD_FOLDER}.tar.gz`,
    checksum: { sha256: "2e2d5b3572e077e7641193ed07b4929b0eaf0dc2f9463e9b677765528acafb89" },
  },
};

/** `kubelet`, `kube-apiserver` and `etcd`. */
export function kubernetesPrograms(releases: Releases = OFFICIAL_RELEASES): Part {
  const conda = findConda();
  const packages = [`kubernetes-server==${KUBERNETES_VERSION}`, `etcd==${ETCD_VERSION}`];
  return {
    name: "kubernetes",
    activity: `Fetch Kubernetes ${KUBERNETES_VERSION} and etcd ${ETCD_VERSION} from ${conda ? "conda-forge" : "their official releases"}`,
    settings: packages,
    sources: [],
    build: (site) =>
      conda ? fetchFromConda(conda, packages, [...PROGRAMS, "etcd"], site) : fetchReleases(releases, site),
  };
}

async function fetchReleases({ kubernetesUrl, etcd }: Releases, { output, work, signal }: BuildSite): Promise<void> {
  for (const program of PROGRAMS) {
    const url = `${kubernetesUrl}/${program}`;
    await download({ url, checksum: { url: `${url}.sha256` } }, join(output, program), signal);
  }
  const archive = join(work, "etcd.tar.gz");
  await download(etcd, archive, signal);
  await runProgram(["tar", "-xzf", archive, "--no-same-owner", "--strip-components=1", `${ETCD_FOLDER}/etcd`], {
    signal,
    cwd: output,
  });
}
