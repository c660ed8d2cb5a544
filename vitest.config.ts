import { defineConfig } from "vitest/config";

const MINUTE_MS = 60_000;
const TWO_GUESTS = "test/vm/kernel-catalogue.test.ts";
const COMPILE = "test/support/compile.ts";

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          name: "unit",
          globalSetup: [COMPILE],
          include: ["test/unit/**/*.test.ts"],
          testTimeout: MINUTE_MS,
        },
      },
      {
        test: { name: "browser", include: ["test/browser/*.test.ts"], testTimeout: MINUTE_MS, hookTimeout: MINUTE_MS },
      },
      {
        test: {
          name: "kind",
          globalSetup: [COMPILE],
          include: ["test/kind/*.test.ts"],
          testTimeout: 30 * MINUTE_MS,
          hookTimeout: 20 * MINUTE_MS,
        },
      },
      {
        test: {
          name: "vm",
          globalSetup: [COMPILE, "test/vm/set-up.ts"],
          include: ["test/vm/**/*.test.ts"],
          exclude: [TWO_GUESTS],
          // Each file has one guest at a time, and none runs beside the unit tests.
          maxWorkers: 2,
          sequence: { groupOrder: 1 },
          testTimeout: 10 * MINUTE_MS,
          hookTimeout: 10 * MINUTE_MS,
        },
      },
      {
        test: {
          name: "vm-jobs",
          globalSetup: [COMPILE, "test/vm/set-up.ts"],
          include: [TWO_GUESTS],
          sequence: { groupOrder: 2 },
          testTimeout: 15 * MINUTE_MS,
        },
      },
    ],
  },
});
