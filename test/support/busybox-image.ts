import { execFileSync } from "node:child_process";
import { mkdirSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { unpackTar } from "modern-tar";
import { ensureBuilt } from "../../src/host/cache.ts";
import { Cleanup } from "../../src/host/cleanup.ts";
import { makeScratch } from "../../src/host/scratch.ts";
import { tarOf } from "../../src/host/tar.ts";
import { nodeImage } from "../../src/provider/vm/node-image.ts";
import { silentProgress } from "../../src/util/progress.ts";

export const BUSYBOX_IMAGE = "docker.io/library/busybox:1.37";

/** Wraps `imageArchive`, so that a vm node also imports an image of Debian's static busybox under the collector's image name. */
export function alsoWithBusybox(imageArchive) {
  return async (...stress) => {
    await using cleanup = new Cleanup();
    const bin = join(await makeScratch(tmpdir(), cleanup), "root", "bin");
    mkdirSync(bin, { recursive: true });
    const parts = await ensureBuilt(nodeImage, { progress: silentProgress, signal: new AbortController().signal });
    execFileSync("tar", ["-xf", join(parts, "root.tar"), "-C", bin, "--strip-components=2", "usr/bin/busybox"]);
    for (const name of ["sh", "awk", "grep", "xargs", "sleep"]) symlinkSync("busybox", join(bin, name));
    const layer = execFileSync("tar", ["-c", "--mode=a+rX", "-C", join(bin, ".."), "bin"], { maxBuffer: 2 ** 26 });

    const [files, manifest] = [{}, []];
    for (const [index, archive] of [
      await imageArchive(...stress),
      await imageArchive([BUSYBOX_IMAGE], layer, []),
    ].entries()) {
      for (const { header, data } of await unpackTar(archive)) files[`${index}-${header.name}`] = data;
      const [{ RepoTags }] = JSON.parse(Buffer.from(files[`${index}-manifest.json`]));
      manifest.push({ Config: `${index}-config.json`, RepoTags, Layers: [`${index}-layer.tar`] });
    }
    return tarOf({ ...files, "manifest.json": JSON.stringify(manifest) });
  };
}
