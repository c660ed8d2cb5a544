import type { Diagnostics } from "../input/diagnostics.ts";
import type { Field } from "../input/field.ts";
import { bytesSchema } from "../input/quantity-schema.ts";
import { sum } from "../util/numbers.ts";

const sizeLimitSchema = bytesSchema.nullish();

/** By container name, the total `sizeLimit` of the `medium: Memory` emptyDirs that the container can write to. */
export function readMemoryVolumes(podSpec: Field, diagnostics: Diagnostics): Map<string, number> {
  const sizeLimits = new Map(
    podSpec
      .at("volumes")
      .items()
      .filter((volume) => volume.at("emptyDir", "medium").value === "Memory")
      .map((volume) => [
        volume.at("name").value,
        // The kubelet takes a sizeLimit of 0 for none.
        diagnostics.parse(volume.at("emptyDir", "sizeLimit"), sizeLimitSchema) || Infinity,
      ]),
  );
  if (sizeLimits.size === 0) return new Map();
  const containers = ["initContainers", "containers"].flatMap((list) => podSpec.at(list).items());
  // A pod with volumes and no mounts at all was probably shortened, so any container may be the one that writes.
  const showsMounts = containers.some((container) => container.at("volumeMounts").items().length > 0);
  return new Map(
    containers.flatMap((container) => {
      const writable = container
        .at("volumeMounts")
        .items()
        .flatMap((mount) => (mount.at("readOnly").value === true ? [] : [mount.at("name").value]));
      const names = showsMounts ? new Set(writable) : sizeLimits.keys();
      const bytes = sum([...names].map((name) => sizeLimits.get(name) ?? 0));
      return bytes > 0 ? [[String(container.at("name").value), bytes]] : [];
    }),
  );
}
