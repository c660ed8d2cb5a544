import { createHash } from "node:crypto";
import { tarOf } from "../../host/tar.ts";

/** A one-layer image in the archive format of `docker save`, which containerd and Docker both load. */
export async function imageArchive(names: string[], layer: Uint8Array, entrypoint: string[]): Promise<Uint8Array> {
  const config = {
    architecture: "amd64",
    os: "linux",
    config: { Entrypoint: entrypoint },
    rootfs: { type: "layers", diff_ids: [`sha256:${createHash("sha256").update(layer).digest("hex")}`] },
  };
  return tarOf({
    "manifest.json": JSON.stringify([{ Config: "config.json", RepoTags: names, Layers: ["layer.tar"] }]),
    "config.json": JSON.stringify(config),
    "layer.tar": layer,
  });
}
