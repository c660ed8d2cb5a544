import fc from "fast-check";
import { expect, test } from "vitest";
import { formatBytes, parseBytes, parseMillicores } from "../../src/util/quantity.ts";

test.each([
  ["1.5Gi", 1610612736],
  ["0.5Gi", 536870912],
  ["0.1Ki", 103],
  ["100m", 1],
  ["1288490188800m", 1288490189],
  ["1e9", 1e9],
  ["1E3", 1000],
  ["1.G", 1e9],
  [".5k", 500],
  ["+4005528Ki", 4101660672],
  ["0", 0],
])("%s is %d bytes", (text, bytes) => {
  expect(parseBytes(text)).toBe(bytes);
});

test("CPU is counted in millicores", () => {
  expect(["0.5", "250m", "2", "1u"].map(parseMillicores)).toEqual([500, 250, 2000, 1]);
});

test.each([
  ["500MB", /500Mi\D+1024\D+500M\D+1000/],
  ["1 Gi", "write 1Gi"],
  ["1GiB", "write 1Gi"],
  ["1K", "or 1k"],
  ["", "write it like"],
  [".", "write it like"],
  ["1e1.5", "write it like"],
  ["1e3Ki", "write it like"],
  ["-1Gi", "negative"],
  ["1E", "too large"],
])("%j is refused with advice", (text, advice) => {
  expect(() => parseBytes(text)).toThrow(advice);
});

test("every spelling of a whole number of KiB gives the same bytes", () => {
  fc.assert(
    fc.property(fc.nat(2 ** 31), (kib) => {
      const spellings = [`${kib}Ki`, `${kib * 1024}`, `${kib * 1024}000m`, `${kib * 1024}0e-1`];
      expect(new Set(spellings.map(parseBytes))).toEqual(new Set([kib * 1024]));
    }),
    { seed: 1 },
  );
});

test("sizes are shown in the largest unit that fits", () => {
  expect([0, 5, 1536 * 2 ** 20, 2 ** 40, 1023 * 2 ** 20].map(formatBytes)).toEqual([
    "0",
    "5B",
    "1.5Gi",
    "1Ti",
    "1023Mi",
  ]);
});
