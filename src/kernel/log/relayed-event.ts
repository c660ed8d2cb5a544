import { detach } from "./line-filter.ts";
import type { KillLine } from "./message.ts";

const KUBELET = /System OOM encountered, victim process: (.{1,32}?), pid: (\d{1,7})\b/;

/** A kill as the kubelet passes it on. */
export function parseRelayedEvent(line: string): KillLine | undefined {
  if (!line.includes("System OOM")) return undefined;
  const words = KUBELET.exec(line)?.[0];
  const [text, name, pid] = (words && KUBELET.exec(detach(words))) || [];
  if (text === undefined || name === undefined) return undefined;
  const kill = { pid: Number(pid), name, oomScoreAdj: null, residentBytes: null, line: text };
  return { kill, cause: null, virtualKib: null, score: null };
}
