import fc from "fast-check";
import { expect, test } from "vitest";
import { toJson, toJsonInParts } from "../../src/util/json.ts";

test("JSON in parts is the same text as in one", () => {
  fc.assert(
    fc.property(
      fc.oneof(fc.dictionary(fc.stringMatching(/^\w+$/), fc.jsonValue()), fc.array(fc.jsonValue())),
      (value) => {
        expect([...toJsonInParts(value)].join("")).toBe(toJson(value));
      },
    ),
    { seed: 1 },
  );
});
