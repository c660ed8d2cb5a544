import { detach } from "./line-filter.ts";
import { type KillLine, recognise } from "./message.ts";

const DETECTOR = /OOMKilling.{0,200}?((?:(?:Memory cgroup o|O)ut of memory: )?Killed process \d[^}"]{1,300})/;
const KUBELET = /System OOM encountered, victim process: (.{1,32}?), pid: (\d{1,7})\b/;

/** A kill as node-problem-detector or the kubelet passes it on. */
export function parseRelayedEvent(line: string): KillLine | undefined {
  if (!line.includes("OOM")) return undefined;
  const quoted = DETECTOR.exec(line)?.[1];
  const message = quoted && recognise(detach(quoted.trimEnd()));
  if (message && message.kind === "killed") return message;
  const words = KUBELET.exec(line)?.[0];
  const [text, name, pid] = (words && KUBELET.exec(detach(words))) || [];
  if (text === undefined || name === undefined) return undefined;
  const kill = { pid: Number(pid), name, oomScoreAdj: null, residentBytes: null, line: text };
  return { kill, cause: null, virtualKib: null, score: null };
}
