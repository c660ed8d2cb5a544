import { defineConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";

const MINUTE_MS = 60_000;
const TWO_GUESTS = "test/system/kernel-catalogue.test.ts";
const COMPILE = "test/support/compile.ts";
/** Each file has one guest at a time, so two workers keep to two guests. */
const WITH_GUESTS = {
  globalSetup: [COMPILE, "test/support/set-up-vm.ts"],
  testTimeout: 15 * MINUTE_MS,
  hookTimeout: 10 * MINUTE_MS,
};

/** Vitest starts the largest files first. These are small and slow, and one of them would be left to run alone at the end. */
class SlowFilesFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId }: TestSpecification): number =>
      /system\/(leak|catalogue|guest-faults)\./.test(moduleId) ? 0 : 1;
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

export default defineConfig({
  test: {
    maxWorkers: 2,
    sequence: { sequencer: SlowFilesFirst },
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
      { test: { ...WITH_GUESTS, name: "guest", include: ["test/guest/*.test.ts"] } },
      { test: { ...WITH_GUESTS, name: "system", include: ["test/system/*.test.ts"], exclude: [TWO_GUESTS] } },
      { test: { ...WITH_GUESTS, name: "system-jobs", include: [TWO_GUESTS], sequence: { groupOrder: 1 } } },
    ],
  },
});
