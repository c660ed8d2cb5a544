import fc from "fast-check";
import { expect, test } from "vitest";
import { streamJson } from "../../src/input/json-stream.ts";

async function read(text, chunkLength = text.length, trim = (value) => value) {
  async function* chunks() {
    for (let start = 0; start < text.length; start += chunkLength) yield text.slice(start, start + chunkLength);
  }
  return (await streamJson(chunks(), "file", trim)).map(({ value }) => value);
}

const list = fc.array(fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.constantFrom('\\"],', "\\", { items: [1] })));
const document = fc.oneof(
  list,
  fc.record({ before: list, items: list, data: fc.record({ result: list }), after: list }, { requiredKeys: [] }),
);

test("gives what JSON.parse gives, wherever the chunks end", async () => {
  const lengths = [fc.integer({ min: 1, max: 40 }), fc.constantFrom(0, 2)];
  const property = fc.asyncProperty(fc.array(document), ...lengths, async (documents, chunkLength, indent) => {
    const texts = documents.map((one) => JSON.stringify(one, null, indent));
    expect(await read(texts.join("\n"), chunkLength)).toEqual(texts.map((text) => JSON.parse(text)));
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

test("refuses a document that is cut anywhere", async () => {
  const text = JSON.stringify({ data: { result: [{ a: ['"]}'] }, {}] }, items: [] });
  for (let end = 1; end < text.length; end += 1) await expect(read(text.slice(0, end))).rejects.toThrow("cut short");
});

test("trims the elements of a long list, or else the document", async () => {
  const text = '[1] {"items": [1], "other": [1]} {"data": {"result": [1]}} {"other": {"result": [1]}}';
  expect(await read(text, 3, () => 0)).toEqual([[0], { items: [0], other: [1] }, { data: { result: [0] } }, 0]);
});

test.each([
  ['{"items": [1,]}', "in line 1"],
  ['{"items": [,1]}', "in line 1"],
  ['{"items": [\n{},\n{"a": secret},\n{}]}', "between lines 2 and 3"],
  ['{"items": [\n{"a": [1}]}', "in line 2"],
  ['{"a": "secret\n"}', "in line 1"],
  ['{"a": 1} secret {"a": 1}', "in line 1"],
  ['{"a": 1} secret', "in line 1"],
])("names the line of the mistake in %j, and quotes nothing", async (text, place) => {
  await expect(read(text)).rejects.toThrow(new RegExp(`^file: this is not valid JSON, ${place}$`));
});
