import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { tarOf } from "../../src/host/tar.ts";
import { bootGuest } from "../../src/provider/guest/guest.ts";
import { layOutMemory } from "../../src/provider/guest/guest-memory.ts";
import { GiB, KiB } from "../../src/util/quantity.ts";
import { processesUnder, temporaryFolder } from "../support/cli.ts";
import { buildGuestParts } from "../support/guest-parts.ts";
import { quietContext } from "../support/live-node.ts";

async function idleLayerIn(directory, image) {
  const files = { busybox: readFileSync(join(image, "busybox")), init: "#!/busybox sh\n/busybox sleep 180\n" };
  const layer = join(directory, "idle.tar");
  writeFileSync(layer, await tarOf(files));
  return layer;
}

/** QEMU's mappings of 2Gi or more, which only the guest's memory has. */
function guestMappingsUnder(directory) {
  const { pid } = processesUnder(directory).find(({ name }) => name.startsWith("qemu"));
  const fields = /^Size: +(\d+) kB$[\s\S]*?^Rss: +(\d+) kB$[\s\S]*?^VmFlags:(.*)$/gm;
  return [...readFileSync(`/proc/${pid}/smaps`, "utf8").matchAll(fields)]
    .map(([, size, resident, flags]) => ({ bytes: size * KiB, residentBytes: resident * KiB, flags: flags.split(" ") }))
    .filter(({ bytes }) => bytes >= 2 * GiB);
}

test.each([
  ["that will fill it gets all of it ahead", 3 * GiB, (residentBytes) => residentBytes === 2 * GiB],
  ["that needs less is not given more", GiB, (residentBytes) => residentBytes < GiB],
])("only low memory may have huge host pages, and a guest %s", async (_, workingBytes, isRight) => {
  const { image, cPrograms } = await buildGuestParts();
  const folders = { directory: temporaryFolder(), cPrograms };
  const memory = layOutMemory(64 * GiB, workingBytes);
  const layers = [await idleLayerIn(folders.directory, image)];
  const spec = { cpus: 1, memory, image, layers, guestPorts: [], hostPorts: [] };
  await using _guest = await bootGuest(spec, ["tcg"], folders, quietContext.signal);

  expect(guestMappingsUnder(folders.directory)).toMatchObject([
    { bytes: 2 * GiB, flags: expect.arrayContaining(["hg"]) },
    { bytes: memory.machineBytes - 2 * GiB, flags: expect.arrayContaining(["nh"]) },
  ]);
  await expect
    .poll(() => guestMappingsUnder(folders.directory)[0].residentBytes, { timeout: 120_000 })
    .toSatisfy(isRight);
});
