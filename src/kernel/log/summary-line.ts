import { identifyCgroup } from "../cgroup-path.ts";
import type { Constraint } from "../oom-domain.ts";
import type { Kill } from "./oom-event.ts";

/** What the "oom-kill:" line says. A paste may have cut it anywhere. */
export interface Summary {
  constraint: Constraint | null;
  limitCgroup: string | null;
  victimCgroup: string | null;
  victim: Kill | null;
}

const CONSTRAINTS: Record<string, Constraint> = {
  NONE: "global",
  MEMCG: "memcg",
  CPUSET: "cpuset",
  MEMORY_POLICY: "mempolicy",
};

export function parseSummary(line = ""): Summary {
  const [task, name, pid] = /, ?task=(.*), ?pid= *(\d{1,7}), ?uid=/s.exec(line) ?? [];
  // The name is free text, so the other fields are looked for before it.
  const head = task ? `${line.slice(0, line.indexOf(task))},task=` : line;
  const field = (pattern: RegExp): string | null => pattern.exec(head)?.[1] ?? null;
  const cutCgroup = field(/task_memcg=([\w/.:-]*)/) ?? "";
  return {
    constraint: CONSTRAINTS[field(/^oom-kill:constraint=CONSTRAINT_([A-Z_]+)/) ?? ""] ?? null,
    limitCgroup: field(/oom_memcg=(.*?), ?task_memcg=/) ?? field(/oom_memcg=([^,]*),/),
    // A path that is cut before the end of its pod's name would look like a path outside pods.
    victimCgroup: field(/task_memcg=(.*?), ?task=/) ?? (identifyCgroup(cutCgroup).podUid === null ? null : cutCgroup),
    victim: name === undefined ? null : { pid: Number(pid), name, oomScoreAdj: null, residentBytes: null, line },
  };
}
