import { describe, expect, test } from "vitest";
import { streamYaml } from "../../src/input/yaml-stream.ts";
import { asYaml, dumpedPod, listOf, readText, YAML_PADDING } from "../support/cluster-state.ts";

const times = (count, text) => Array.from({ length: count }, (_, index) => text.replaceAll("#", index)).join(", ");
const repeating = (value, alias, count) => `kind: List\nbase: &a ${value}\nitems: [${times(count, alias)}]\n`;

describe.each([
  ["small", ""],
  ["large", YAML_PADDING],
])("a %s YAML file", (_, padding) => {
  test.each([
    ["a long list", repeating(`[${times(2000, "{}")}]`, "*a", 1000)],
    ["a long text", repeating("x".repeat(100_000), "*a", 1000)],
    ["a merge of many keys", repeating(`{${times(1000, "k#: 1")}}`, "{<<: *a}", 1000)],
    ["a list in each of many documents", `---\n${repeating(`[${times(300, "{}")}]`, "*a", 300)}`.repeat(20)],
    ["the List that holds the alias", "&a { kind: List, items: [*a] }\n"],
  ])("is refused if its aliases repeat %s too often", async (_, text) => {
    expect((await readText(padding + text)).mistakes).toEqual([expect.stringContaining("its YAML aliases")]);
  });

  test("may share one spec among many pods", async () => {
    const spec = `{ containers: [{ name: app }], ${times(30, "k#: 1")} }`;
    const text = repeating(spec, "{ kind: Pod, metadata: { name: p# }, spec: { <<: *a } }", 500);
    const { state, mistakes } = await readText(padding + text);
    expect([state.sources.length, mistakes]).toEqual([500, []]);
  });
});

describe("a streamed List", () => {
  /** How many items were parsed before the last line came. */
  async function streamByLine(text) {
    let [count, early] = [0, 0];
    async function* lines() {
      yield* text.split(/^/m);
      early = count;
    }
    const [{ value }] = await streamYaml(lines(), "dump", (item) => {
      count += 1;
      return item;
    });
    return { items: value.items, early };
  }

  test.each(["<p>\nquery: &amp more\n- &nbsp\n</p>", "query: &amp more"])(
    "is still parsed an item at a time if a text looks like an anchor: %j",
    async (note) => {
      const items = ["a", "b", "c"].map((name) => dumpedPod(name, { metadata: { annotations: { note } } }));
      expect(await streamByLine(asYaml(listOf(items)))).toEqual({ items, early: 2 });
    },
  );

  test.each([
    ["in a flow list", "items:\n- [0]\n- [&a.b 1]\n- [2]\n- [*a.b]\n"],
    ["before the items", "base: &a 1\nitems:\n- [0]\n- [*a]\n- [2]\n- [*a]\n"],
  ])("finds an anchor %s", async (_, text) => {
    expect((await streamByLine(text)).items).toEqual([[0], [1], [2], [1]]);
  });
});
