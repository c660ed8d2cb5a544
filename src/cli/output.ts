import { toJson } from "../report/json.ts";
import { type Paint, painterFor } from "../report/text.ts";

export interface OutputOptions {
  json?: boolean;
}

export function print<Value>(
  value: Value,
  render: (value: Value, paint: Paint) => string,
  { json }: OutputOptions,
): void {
  process.stdout.write(json ? toJson(value) : render(value, painterFor(process.stdout)));
}
