import { STATUS_CODES } from "node:http";
import { isMapping, valueAt } from "../../input/field.ts";
import { InputError, MachineError } from "../../util/errors.ts";
import type { HttpClient, Reply } from "./http-client.ts";

/** HTTP 401. */
export class CredentialsError extends InputError {}

/** HTTP 404. */
export class NotFoundError extends InputError {}

const LONGEST_QUOTE = 300;

/** The body of a reply that holds what was asked for. Any other reply is an error that says what to do. */
export function textOf(reply: Reply, subject: string, client: HttpClient): string {
  const { status, location = "", text } = reply;
  const { name, url, advice } = client.server;
  const answered = `${name}: the request for ${subject} got`;
  if (status >= 300 && status < 400) {
    const target = URL.canParse(location, url.href) ? ` to ${new URL(location, url).origin}` : "";
    throw new InputError(
      `${answered} a redirect${target}, which is not followed. If it leads to a login page: ${advice.credentials}. If not: ${advice.address}`,
    );
  }
  if (status !== 200) {
    const fault = `${answered} ${describeStatus(reply, client)}`;
    if (status === 401)
      throw new CredentialsError(`${fault}. The credentials are missing, wrong or expired. ${advice.credentials}`);
    if (status === 403) throw new InputError(`${fault}. Access is denied. ${advice.permission}`);
    if (status === 404) throw new NotFoundError(`${fault}. ${advice.address}`);
    throw status >= 400 && status < 500 && status !== 429 ? new InputError(fault) : new MachineError(fault);
  }
  if (text.trim() === "") throw new MachineError(`${answered} an empty reply`);
  if (/^\s*</.test(text))
    throw new InputError(
      `${answered} an HTML page. If it is a login page: ${advice.credentials}. If not: ${advice.address}`,
    );
  return text;
}

export function jsonOf(reply: Reply, subject: string, client: HttpClient): Record<string, unknown> {
  const value = parseJson(textOf(reply, subject, client));
  if (isMapping(value)) return value;
  throw new MachineError(`${client.server.name}: the reply with ${subject} is not a JSON object, or is cut short`);
}

/** A server's own words, on one line. */
export function quote(text: string, client: HttpClient): string {
  return client.withoutSecrets(text).replace(/\s+/g, " ").trim().slice(0, LONGEST_QUOTE);
}

/** Quotes only the message of a Kubernetes Status or a Prometheus error. Other bodies may hold anything. */
function describeStatus({ status, text }: Reply, client: HttpClient): string {
  const body = parseJson(text);
  const message = valueAt(body, ["message"]) ?? valueAt(body, ["error"]);
  const phrase = STATUS_CODES[status] ?? "";
  const detail = typeof message === "string" && message !== phrase ? ` (${quote(message, client)})` : "";
  return `HTTP ${status} ${phrase}`.trimEnd() + detail;
}

/** The parser's error would quote the text. */
function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
