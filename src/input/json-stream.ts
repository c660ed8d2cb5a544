import { JSONParser } from "@streamparser/json";
import { InputError } from "../util/errors.ts";
import { countLineEnds } from "../util/text.ts";
import { type Field, fieldAt, type Trim } from "./field.ts";

export class JsonSyntaxError extends InputError {}

/** Any number of JSON documents. The parser's own messages may quote the file, and so a password in it. */
export async function streamJson(chunks: AsyncIterable<string>, file: string, trim: Trim): Promise<Field[]> {
  const documents: Field[] = [];
  const parser = new JSONParser({ paths: ["$", "$.*", "$.items.*"], separator: "" });
  let hasItems = false;
  parser.onValue = ({ value, key, parent, stack }) => {
    if (stack.length === 0) {
      documents.push(fieldAt(file, hasItems ? value : trim(value)));
      hasItems = false;
    } else if (Array.isArray(parent)) {
      Reflect.set(parent, Number(key), trim(value));
      hasItems = true;
    }
  };
  const attempt = (parse: () => void, refusal: () => InputError): void => {
    try {
      parse();
    } catch (error) {
      throw error instanceof InputError ? error : refusal();
    }
  };
  let line = 1;
  for await (const chunk of chunks) {
    const lastLine = line + countLineEnds(chunk);
    const lines = lastLine > line ? `between lines ${line} and ${lastLine}` : `in line ${line}`;
    attempt(
      () => parser.write(chunk),
      () => new JsonSyntaxError(`${file}: this is not valid JSON, ${lines}`),
    );
    line = lastLine;
  }
  attempt(
    () => parser.end(),
    () => new InputError(`${file}:${line}: this JSON is cut short. Save it again, whole`),
  );
  return documents;
}
