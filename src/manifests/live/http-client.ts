import { unescape as percentDecode } from "node:querystring";
import { setTimeout as sleep } from "node:timers/promises";
import type { ConnectionOptions } from "node:tls";
import { gunzipSync } from "node:zlib";
import type { Dispatcher } from "undici";
import { DeadlineError, withTimeLimit } from "../../host/wait.ts";
import { LARGEST_FILE_BYTES } from "../../input/text-file.ts";
import { InputError, MachineError, messageOf } from "../../util/errors.ts";
import { describeUrl } from "./server-url.ts";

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
  /** Completes "the request for". */
  subject: string;
}

export interface Reply {
  status: number;
  location?: string;
  text: string;
}

const LOOPBACK_HOST = /^(localhost|127\.[\d.]+|\[::1\])$/;
const CERTIFICATE_FAULT = /CERT|UNABLE_TO_VERIFY|ERR_SSL|ERR_OSSL/;
const MOST_ATTEMPTS = 4;
const LONGEST_PAUSE_SECONDS = 10;
/** Shorter values are also parts of ordinary words and numbers. */
const SHORTEST_SECRET = 4;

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
      throw new MachineError(`${name}: the request for ${request.subject} got no whole reply: ${cause}`);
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

  async #send({ path, parameters = {}, seconds, subject }: Request): Promise<Reply> {
    const url = new URL(describeUrl(this.server.url) + path + this.server.url.search);
    for (const [name, value] of Object.entries(parameters)) if (value) url.searchParams.set(name, value);
    const signal = withTimeLimit(subject, { seconds, signal: this.#signal });
    for (let attempt = 1; ; attempt += 1) {
      const { statusCode, headers, body } = await this.#dispatcher.request({
        method: "GET",
        origin: url.origin,
        path: url.pathname + url.search,
        headers: { "user-agent": "oomlab", "accept-encoding": "gzip", ...this.server.headers },
        signal,
      });
      const bytes = Buffer.from(await body.arrayBuffer());
      if (statusCode !== 429 || attempt === MOST_ATTEMPTS) {
        const isZipped = headers["content-encoding"] === "gzip" && bytes.length > 0;
        const text = (isZipped ? gunzipSync(bytes, { maxOutputLength: LARGEST_FILE_BYTES }) : bytes).toString();
        return { status: statusCode, location: headers.location?.toString(), text };
      }
      const pauseSeconds = Math.min(Number(headers["retry-after"]) || 1, LONGEST_PAUSE_SECONDS);
      await sleep(pauseSeconds * 1000, undefined, { signal: this.#signal });
    }
  }
}
