import { STATUS_CODES } from "node:http";
import { unescape as percentDecode } from "node:querystring";
import { setTimeout as sleep } from "node:timers/promises";
import type { ConnectionOptions } from "node:tls";
import { gunzipSync } from "node:zlib";
import type { Dispatcher } from "undici";
import { DeadlineError, withTimeLimit } from "../host/wait.ts";
import { isMapping, valueAt } from "../input/field.ts";
import { LARGEST_FILE_BYTES } from "../input/text-file.ts";
import { InputError, MachineError, messageOf } from "../util/errors.ts";

export type Headers = Record<string, string | string[]>;
export type TlsOptions = Pick<ConnectionOptions, "ca" | "cert" | "key" | "servername" | "rejectUnauthorized">;

export interface Server {
  /** For messages. */
  name: string;
  /** Its path and its query string are part of every request. */
  url: URL;
  /** With names in lower case. */
  headers: Headers;
  tls?: TlsOptions;
  proxy?: URL;
  /** What the user can do about each fault. */
  advice: { certificate: string; credentials: string; permission: string; address: string };
}

export interface Request {
  path: string;
  parameters?: Record<string, string | undefined>;
  seconds: number;
  /** Completes "the request for ..." in messages. */
  subject: string;
}

export interface Reply {
  status: number;
  location?: string;
  text: string;
}

const LOOPBACK_HOST = /^(localhost|127\.[\d.]+|\[::1\])$/;
const CERTIFICATE_FAULT = /CERT|UNABLE_TO_VERIFY|ERR_SSL|ERR_OSSL/;
const CONNECTION_LOST = /^(ECONNRESET|EPIPE|UND_ERR_SOCKET|UND_ERR_RES_CONTENT_LENGTH_MISMATCH)$/;
/** As in client-go, for a lost connection and for a reply with Retry-After. */
const RETRY = { times: 10, seconds: 1 };
/** client-go does not retry a reply without Retry-After, but load balancers and Prometheus send none. */
const UNASKED_RETRY = { times: 2, seconds: 0.5 };
/** A shorter secret is not masked, since it would also match parts of ordinary words and numbers. */
const SHORTEST_SECRET = 4;

/** HTTP 401. */
export class CredentialsError extends InputError {}

/** HTTP 404. */
export class NotFoundError extends InputError {}

const LONGEST_QUOTE = 300;

/** Sends nothing but GET, and follows no redirect, so credentials reach only the server that they are for. */
export class HttpClient {
  readonly server: Server;
  readonly #dispatcher: Dispatcher;
  readonly #signal: AbortSignal;

  private constructor(server: Server, dispatcher: Dispatcher, signal: AbortSignal) {
    this.server = server;
    this.#dispatcher = dispatcher;
    this.#signal = signal;
  }

  static async open(server: Server, signal: AbortSignal): Promise<HttpClient> {
    // The library is slow to load, and most commands read only files.
    const { Agent, EnvHttpProxyAgent, ProxyAgent } = await import("undici");
    const { url, proxy, tls = {} } = server;
    const options = { connect: tls, requestTls: tls, maxResponseSize: LARGEST_FILE_BYTES };
    if (proxy) return new HttpClient(server, new ProxyAgent({ ...options, uri: proxy.href }), signal);
    // As in kubectl, the proxy variables do not apply to loopback.
    const isLocal = LOOPBACK_HOST.test(url.hostname);
    return new HttpClient(server, isLocal ? new Agent(options) : new EnvHttpProxyAgent(options), signal);
  }

  async get(request: Request): Promise<Reply> {
    try {
      return await this.#send(request);
    } catch (error) {
      this.#signal.throwIfAborted();
      const { name, advice } = this.server;
      if (error instanceof DeadlineError) throw new MachineError(`${name}: ${error.message}`);
      const { code = "", reason = messageOf(error) } = error as { code?: string; reason?: string };
      const cause = this.withoutSecrets(reason || code);
      if (CERTIFICATE_FAULT.test(code)) throw new InputError(`${name}: TLS failed: ${cause}. ${advice.certificate}`);
      throw new MachineError(`${name}: the request for ${request.subject} got no complete reply: ${cause}`);
    }
  }

  /** A server or a proxy may repeat the request in its message. */
  withoutSecrets(text: string): string {
    const { url, headers } = this.server;
    const values = Object.values(headers).flat();
    const inUrl = [url.username, url.password, url.search.slice(1)].flatMap((part) => [part, percentDecode(part)]);
    return [...values, ...values.flatMap((value) => value.split(" ").slice(1)), ...inUrl, ...url.searchParams.values()]
      .filter((secret) => secret.length >= SHORTEST_SECRET)
      .sort((a, b) => b.length - a.length)
      .reduce((rest, secret) => rest.replaceAll(secret, "***"), text);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#dispatcher.destroy();
  }

  /** No retry starts in the second half of the request's time, so that the error is the server's and not a timeout. */
  async #send({ path, parameters = {}, seconds, subject }: Request): Promise<Reply> {
    const url = new URL(describeUrl(this.server.url) + path + this.server.url.search);
    for (const [name, value] of Object.entries(parameters)) if (value) url.searchParams.set(name, value);
    const signal = withTimeLimit(subject, { seconds, signal: this.#signal });
    const lastStartMs = performance.now() + (seconds * 1000) / 2;
    for (let attempt = 1; ; attempt += 1) {
      const pauseForRetry = async (retry: typeof RETRY): Promise<boolean> =>
        attempt <= retry.times &&
        performance.now() + retry.seconds * 1000 <= lastStartMs &&
        sleep(retry.seconds * 1000, true, { signal: this.#signal });
      try {
        const { retryAfterSeconds, ...reply } = await this.#sendOnce(url, signal);
        const retry = retryAfterSeconds >= 0 ? { ...RETRY, seconds: retryAfterSeconds } : UNASKED_RETRY;
        if ((reply.status !== 429 && reply.status < 500) || !(await pauseForRetry(retry))) return reply;
      } catch (error) {
        if (!CONNECTION_LOST.test(String(valueAt(error, ["code"]))) || !(await pauseForRetry(RETRY))) throw error;
      }
    }
  }

  async #sendOnce(url: URL, signal: AbortSignal): Promise<Reply & { retryAfterSeconds: number }> {
    const { statusCode, headers, body } = await this.#dispatcher.request({
      method: "GET",
      origin: url.origin,
      path: url.pathname + url.search,
      headers: { "user-agent": "oomlab", "accept-encoding": "gzip", ...this.server.headers },
      signal,
    });
    const bytes = Buffer.from(await body.arrayBuffer());
    const isZipped = headers["content-encoding"] === "gzip" && bytes.length > 0;
    return {
      status: statusCode,
      location: headers.location?.toString(),
      text: (isZipped ? gunzipSync(bytes, { maxOutputLength: LARGEST_FILE_BYTES }) : bytes).toString(),
      retryAfterSeconds: Number(headers["retry-after"]),
    };
  }
}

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

/** A wrong URL is never quoted, since it may hold a password. */
export function parseServerUrl(text: string, place: string, protocols = ["http:", "https:"]): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !protocols.includes(url.protocol))
    throw new InputError(
      `${place}: it must be a URL that starts with ${protocols.map((one) => `${one}//`).join(" or ")}`,
    );
  // A / or ? in a password ends the host early, and the rest of the password would be shown as a path.
  if (`${url.pathname}${url.search}${url.hash}`.includes("@"))
    throw new InputError(`${place}: it has an @ after the host. Percent-encode the password, and any other @ as %40`);
  return url;
}

/** Without the user, the password and the query string. */
export function describeUrl({ origin, pathname }: URL): string {
  return origin + pathname.replace(/\/+$/, "");
}

export function basicAuthorization(userAndPassword: string): string {
  return `Basic ${Buffer.from(userAndPassword).toString("base64")}`;
}
