import type { HostPackage } from "../../host/apt.ts";
import { runProgram } from "../../host/programs.ts";

export const DEBIAN_SUITE = "trixie";

/** Packages from a suite, and with `backports` also from its backports. */
export interface DebianPackages {
  suite: string;
  names: string[];
  backports?: boolean;
}

const MIRROR = "http://deb.debian.org/debian";
const KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg";

export const DEBIAN_BUILD_PACKAGES: HostPackage[] = [
  { name: "mmdebstrap", provides: "mmdebstrap" },
  { name: "debian-archive-keyring", provides: KEYRING },
];

/** Unpacks signed Debian packages and what they depend on. No script of theirs runs, so it needs no root. */
export async function unpackDebian(
  { suite, names, backports }: DebianPackages,
  root: string,
  work: string,
  signal: AbortSignal,
): Promise<void> {
  await runProgram(
    [
      "mmdebstrap",
      "--mode=chrootless",
      "--variant=extract",
      // Recent versions refuse this mode to root, for fear of the scripts that this variant never runs.
      "--skip=check/chrootless",
      // It would look for the keyring with gpg, which may not be installed.
      `--keyring=${KEYRING}`,
      "--architectures=amd64",
      `--include=${names.join(",")}`,
      suite,
      root,
      ...(backports ? [suite, `${suite}-backports`].map((one) => `deb ${MIRROR} ${one} main`) : []),
    ],
    { signal, env: { ...process.env, TMPDIR: work } },
  );
}
