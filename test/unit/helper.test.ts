import { PassThrough } from "node:stream";
import { expect, onTestFinished, test, vi } from "vitest";
import { Helper } from "../../src/trial/helper.ts";

test("once a request has gone unanswered, later ones fail with it and are not sent", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  const requests = new PassThrough();
  const helper = new Helper({ input: requests, output: new PassThrough(), signal: new AbortController().signal });

  const unanswered = helper.listProcesses();
  vi.advanceTimersByTime(60_000);
  await expect(unanswered).rejects.toThrow('waited 60 s for the helper to answer "processes"');
  await expect(helper.readKernelLog()).rejects.toThrow('to answer "processes"');
  expect(String(requests.read())).toBe("processes\n");
});
