import { cp, mkdir, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { runProgram } from "../../../src/host/programs.ts";
import { removeTree } from "../../../src/host/scratch.ts";
import { DEBIAN_SUITE, unpackDebian } from "../../../src/provider/guest/debian.ts";

const UNUSED = ["doc", "man", "locale", "info", "perl", "perl5"].map((name) => `usr/share/${name}`);

/** A Debian root that programs can run in, though no package's scripts have. */
export async function makeRoot(name, packages, { work, signal }, overlay = undefined) {
  const root = join(work, name);
  await unpackDebian({ suite: DEBIAN_SUITE, names: packages }, root, work, signal);
  for (const path of UNUSED) await removeTree(join(root, path));
  for (const tree of ["bin", "sbin", "lib", "lib64"]) await symlink(`usr/${tree}`, join(root, tree));
  for (const path of ["proc", "sys", "dev", "run", "root", "var/log"])
    await mkdir(join(root, path), { recursive: true });
  await symlink("/run", join(root, "var/run"));
  await writeFile(join(root, "etc/passwd"), "root:x:0:0::/root:/bin/sh\n");
  await writeFile(join(root, "etc/group"), "root:x:0:\n");
  await writeFile(join(root, "etc/os-release"), 'ID=debian\nPRETTY_NAME="oomlab test rig"\n');
  await writeFile(join(root, "etc/machine-id"), "");
  if (overlay) await cp(overlay, root, { recursive: true });
  return root;
}

/** The command that runs a root's program on the host, with that root's libraries. */
export function commandIn(root, program, name = program) {
  const libraries = join(root, "usr/lib/x86_64-linux-gnu");
  return [
    join(libraries, "ld-linux-x86-64.so.2"),
    "--library-path",
    libraries,
    "--argv0",
    name,
    join(root, "usr/bin", program),
  ];
}

export async function packRoot(root, archive, signal, leftOut = []) {
  const exclusions = leftOut.map((pattern) => `--exclude=${pattern}`);
  await runProgram(["tar", "-cf", archive, "--owner=0", "--group=0", ...exclusions, "."], { signal, cwd: root });
}
