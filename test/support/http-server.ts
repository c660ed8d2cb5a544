import { once } from "node:events";
import { createServer as createHttpServer } from "node:http";
import { createServer as createHttpsServer } from "node:https";
import { onTestFinished } from "vitest";
import { LOOPBACK } from "../../src/host/ports.ts";

/**
 * A server on loopback. `answer` gets the URL and the request, and returns `{ status, headers, body }`, or nothing to
 * leave the request waiting. It ends with the test, unless `atEnd` takes that over.
 */
export async function serve(answer, { tls, atEnd = onTestFinished } = {}) {
  const requests = [];
  const handle = async (request, response) => {
    const url = new URL(request.url, "http://server");
    requests.push({ url, method: request.method, headers: request.headers, socket: request.socket });
    const reply = await answer(url, request);
    if (!reply) return;
    const { status = 200, headers, body = "" } = reply;
    response
      .writeHead(status, headers)
      .end(typeof body === "string" || Buffer.isBuffer(body) ? body : JSON.stringify(body));
  };
  const server = (tls ? createHttpsServer(tls, handle) : createHttpServer(handle)).listen(0, LOOPBACK);
  await once(server, "listening");
  atEnd(() => void server.close().closeAllConnections());
  const { port } = server.address();
  return { server, requests, port, url: `${tls ? "https" : "http"}://${LOOPBACK}:${port}` };
}

/** A Context whose `lines` has all that a user would see. */
export function recordingContext(signal = new AbortController().signal) {
  const lines = [];
  const say = (line) => void lines.push(line);
  const step = (name, work) => {
    say(name);
    return work({ update: say, conclude: say });
  };
  return { lines, signal, progress: { say, step } };
}

/** What a kubelet's /metrics/cadvisor says of one container. */
export function cadvisorText(pod, { rss, processes = 3, namespace = "shop", container = "app" }) {
  const figures = {
    memory_rss: rss,
    memory_mapped_file: 2e6,
    memory_swap: 0,
    memory_working_set_bytes: rss + 5e6,
    processes,
  };
  return Object.entries(figures)
    .map(
      ([name, value]) => `container_${name}{container="${container}",namespace="${namespace}",pod="${pod}"} ${value}\n`,
    )
    .join("");
}
