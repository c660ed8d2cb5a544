import type { HostPackage } from "../../host/apt.ts";
import { runProgram } from "../../host/programs.ts";

/** Its kernel, 6.12, boots a guest of terabytes in seconds; 6.1 does not. */
export const DEBIAN_SUITE = "trixie";

const KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg";

export const DEBIAN_BUILD_PACKAGES: HostPackage[] = [
  { name: "mmdebstrap", provides: "mmdebstrap" },
  { name: "debian-archive-keyring", provides: KEYRING },
];

/** Unpacks signed Debian packages and what they depend on. No script of theirs runs, so it needs no root. */
export async function unpackDebian(packages: string[], root: string, work: string, signal: AbortSignal): Promise<void> {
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
      `--include=${packages.join(",")}`,
      DEBIAN_SUITE,
      root,
    ],
    { signal, env: { ...process.env, TMPDIR: work } },
  );
}
