import type { Say } from "./diagnostics.ts";
import { type Field, fieldAt } from "./field.ts";
import { parseYaml } from "./yaml-file.ts";

/** No single JSON value has this in it. */
const BETWEEN_JSON_DOCUMENTS = /(?<=\})\s*\n(?=\{)/;

/** YAML or JSON, as kubectl takes them. JSON is YAML too, but a cluster's dump is far too big for that parser. */
export function parseDocuments(text: string, file: string, say: Say): Field[] {
  return parseJson(text)?.map((value) => fieldAt(file, value)) ?? parseYaml(text, file, say);
}

function parseJson(text: string): unknown[] | undefined {
  try {
    return text.split(BETWEEN_JSON_DOCUMENTS).map((document) => JSON.parse(document));
  } catch {
    return undefined;
  }
}
