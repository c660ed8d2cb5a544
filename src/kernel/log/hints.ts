const SIGNS = {
  "systemd-oomd": /systemd-oomd(?: killed |.{0,300}Killed \/)|Killed \/\S{1,300} due to (?:memory|swap) /,
  earlyoom: /ending SIG(?:TERM|KILL) to process \d+/,
  eviction: /viction manager: (?:must evict|pods? .{0,200}evicted)|The node was low on resource|\bEvicted\b/,
  "exit-137": /(?:xit(?:ed with)?[ _-]?(?:[Cc]ode|[Ss]tatus)\W{1,16}|xited (?:with |\()|status=)137\b/,
  probe:
    /failed (?:liveness|startup) probe|(?:Liveness|Startup) probe failed|Probe failed\W+probeType\W+(?:Live|Start)/,
  talos: /OOM controller triggered|\[talos\] Sending SIGKILL to cgroup/,
};

/** A sign of another killer, or of a report with no victim. */
export type Hint = keyof typeof SIGNS | "no-killable" | "unfinished-report";

export const OTHER_KILLERS = Object.keys(SIGNS) as (keyof typeof SIGNS)[];

/** Only lines about a kill count, since these daemons also log their start and their settings. */
export function showsSignOf(killer: keyof typeof SIGNS, text: string): boolean {
  return SIGNS[killer].test(text);
}
