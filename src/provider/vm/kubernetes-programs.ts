import { join } from "node:path";
import type { BuildSite } from "../../host/cache.ts";
import { fetchFromConda, findConda } from "../../host/conda.ts";
import { type Download, download } from "../../host/download.ts";
import { runProgram } from "../../host/programs.ts";
import { minorOf } from "../../kubernetes/kubelet-version.ts";
import type { Recipe } from "../guest/recipes.ts";

export const KUBERNETES_VERSION = "1.34.3";
/** Each is both an official release and on conda-forge. */
const OLDER_RELEASES = ["1.29.4", "1.30.3", "1.31.4", "1.32.3", "1.33.4"];
export const ETCD_VERSION = "3.4.16";
const ETCD_FOLDER = `etcd-v${ETCD_VERSION}-linux-amd64`;
const NODE_PROGRAMS = ["kubelet", "kube-apiserver", "etcd"];

export interface Releases {
  /** Below it, each version has a folder with every program and its `.sha256`. */
  kubernetesUrl: string;
  etcd: Download;
}

const OFFICIAL_RELEASES: Releases = {
  kubernetesUrl: "https://dl.k8s.io/release",
  etcd: {
    url: `https://github.com/etcd-io/etcd/releases/download/v${ETCD_VERSION}/${ETCD_FOLDER}.tar.gz`,
    checksum: { sha256: "2e2d5b3572e077e7641193ed07b4929b0eaf0dc2f9463e9b677765528acafb89" },
  },
};

/** `version` is a minor one, and the default is the newest. */
export function kubernetesPrograms(version = "", releases: Releases = OFFICIAL_RELEASES): Recipe {
  const release = OLDER_RELEASES.find((one) => minorOf(one) === minorOf(version)) ?? KUBERNETES_VERSION;
  return {
    name: "kubernetes",
    activity: `Fetch Kubernetes ${release} and etcd ${ETCD_VERSION} from ${findConda() ? "conda-forge" : "their official releases"}`,
    needs: [],
    settings: [release, ETCD_VERSION],
    sources: [],
    build: (site) => fetchKubernetesPrograms(NODE_PROGRAMS, site, release, releases),
  };
}

export async function fetchKubernetesPrograms(
  programs: string[],
  site: BuildSite,
  version: string = KUBERNETES_VERSION,
  releases: Releases = OFFICIAL_RELEASES,
): Promise<void> {
  const conda = findConda();
  if (conda)
    return fetchFromConda(
      conda,
      [...new Set(programs.map((program) => condaPackageOf(program, version)))],
      programs,
      site,
    );
  for (const program of programs) {
    const url = `${releases.kubernetesUrl}/v${version}/bin/linux/amd64/${program}`;
    if (program === "etcd") await fetchEtcd(releases.etcd, site);
    else await download({ url, checksum: { url: `${url}.sha256` } }, join(site.output, program), site.signal);
  }
}

function condaPackageOf(program: string, version: string): string {
  if (program === "etcd") return `etcd==${ETCD_VERSION}`;
  return `kubernetes-server==${version}`;
}

async function fetchEtcd(release: Download, { output, work, signal }: BuildSite): Promise<void> {
  const archive = join(work, "etcd.tar.gz");
  await download(release, archive, signal);
  await runProgram(["tar", "-xzf", archive, "--no-same-owner", "--strip-components=1", `${ETCD_FOLDER}/etcd`], {
    signal,
    cwd: output,
  });
}
