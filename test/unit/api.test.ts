import { expect, test } from "vitest";
import { explain, hunt, InputError, report, reproduce } from "../../src/index.ts";
import { oomlab, temporaryFile } from "../support/cli.ts";
import { copyOfRecordedRun, recordedTrial } from "../support/recorded.ts";

const printed = async (...words) => JSON.parse((await oomlab([...words, "--json"])).stdout);
const asJson = (value) => JSON.parse(JSON.stringify(value));

test("explain, hunt and report return what their commands print", async () => {
  const log = temporaryFile("kernel.log", (await recordedTrial("legacy")).evidence.kernelLog);
  expect(asJson(await explain(log, { formulas: ["proposed"] }))).toEqual(
    await printed("explain", log, "--formula", "proposed"),
  );
  expect(asJson(await hunt({ samples: 2000, seed: 7 }))).toEqual(
    await printed("hunt", "--samples", "2000", "--seed", "7"),
  );
  const run = copyOfRecordedRun();
  expect(asJson(await report([run]))).toEqual(await printed("report", run));
});

test("reproduce has no answer for a log with no kill, and bad input throws", async () => {
  expect(await reproduce(temporaryFile("quiet.log", "all is well\n"))).toMatchObject({ reproduced: null, results: [] });
  for (const call of [() => hunt({ samples: 0 }), () => report([]), () => explain("no such file")])
    await expect(call()).rejects.toThrow(InputError);
});
