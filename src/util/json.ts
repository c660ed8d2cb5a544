/** Also escapes the control characters that JSON allows but a terminal would obey. */
export function toJson(value: unknown): string {
  const escapeCharacter = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return `${JSON.stringify(value, null, 2).replace(/[\u007f-\u009f\u202a-\u202e\u2066-\u2069]/g, escapeCharacter)}\n`;
}

/**
 * The same text as `toJson`, with one part for each item of the value's top-level lists. An audit's JSON would
 * otherwise be one string of hundreds of MB.
 */
export function* toJsonInParts(value: unknown): Generator<string> {
  const fields = Object.entries(Array.isArray(value) ? {} : (value ?? {})).filter(([, field]) => field !== undefined);
  if (fields.length === 0) return yield toJson(value);
  const nested = (part: unknown, indent: string): string => toJson(part).trimEnd().replaceAll("\n", `\n${indent}`);
  for (const [index, [name, field]] of fields.entries()) {
    yield `${index === 0 ? "{" : ","}\n  ${JSON.stringify(name)}: `;
    if (!Array.isArray(field) || field.length === 0) yield nested(field, "  ");
    else {
      for (const [place, item] of field.entries()) yield `${place === 0 ? "[" : ","}\n    ${nested(item, "    ")}`;
      yield "\n  ]";
    }
  }
  yield "\n}\n";
}
