import { unescape as percentDecode } from "node:querystring";
import { readTextFile } from "../../input/text-file.ts";
import { InputError } from "../../util/errors.ts";
import type { Server } from "./http-client.ts";
import { basicAuthorization, describeUrl, parseServerUrl } from "./server-url.ts";

export interface ServerOptions {
  /** Its URL. */
  prometheus: string;
  prometheusTokenFile?: string;
  /** "Name: value" */
  prometheusHeader?: string[];
}

const TOKEN_VARIABLE = "OOMLAB_PROMETHEUS_TOKEN";
const HEADER = /^([\w!#$%&'*+.^`|~-]+):[ \t]*([!-~][\t -~]*)$/;
const ADVICE = {
  certificate: "Check the URL, or name the certificate of its authority in NODE_EXTRA_CA_CERTS",
  credentials: `Give a token in --prometheus-token-file or ${TOKEN_VARIABLE}, or a --prometheus-header`,
  permission: "Give credentials that may query, and any tenant in a --prometheus-header",
  address: "Give the URL that comes before /api/v1/query, with any path prefix",
};

/** No message quotes a header or a token, even a wrong one. */
export async function readPrometheusServer(options: ServerOptions): Promise<Server> {
  const { prometheus, prometheusTokenFile: tokenFile, prometheusHeader = [] } = options;
  const url = parseServerUrl(prometheus, "--prometheus");
  const headers = new Map<string, string>();
  for (const [index, header] of prometheusHeader.entries()) {
    const [, name, value] = HEADER.exec(header.trim()) ?? [];
    if (!name || !value)
      throw new InputError(`--prometheus-header: number ${index + 1} must be "Name: value", in ASCII and on one line`);
    if (headers.has(name.toLowerCase())) throw new InputError(`--prometheus-header: ${name} is given twice`);
    headers.set(name.toLowerCase(), value);
  }

  const hasUser = url.username !== "" || url.password !== "";
  const given = [
    hasUser && "a user in the URL",
    tokenFile !== undefined && "--prometheus-token-file",
    headers.has("authorization") && "an Authorization header",
  ].filter(Boolean);
  if (given.length > 1) throw new InputError(`--prometheus: give only one of ${given.join(" and ")}`);
  const variable = process.env[TOKEN_VARIABLE];
  if (hasUser) headers.set("authorization", basicAuthorization(percentDecode(`${url.username}:${url.password}`)));
  else if (tokenFile !== undefined)
    headers.set("authorization", bearer(await readTokenFile(tokenFile), "--prometheus-token-file"));
  else if (variable && given.length === 0) headers.set("authorization", bearer(variable, TOKEN_VARIABLE));
  return { name: `Prometheus at ${describeUrl(url)}`, url, headers: Object.fromEntries(headers), advice: ADVICE };
}

/** The path is not quoted, since it may be the token itself, given by mistake. */
function readTokenFile(path: string): Promise<string> {
  return readTextFile(path).catch(() => {
    throw new InputError("--prometheus-token-file: cannot read it. Give the path of a file that holds the token");
  });
}

function bearer(token: string, place: string): string {
  if (!/^[!-~]+$/.test(token.trim())) throw new InputError(`${place}: it must hold one token and nothing else`);
  return `Bearer ${token.trim()}`;
}
