import type { Plan, Trigger } from "../../plan/plan.ts";
import { evictionJudge } from "./eviction.ts";
import { liveJudge } from "./live.ts";
import { ownLimitJudge } from "./own-limit.ts";
import { pagedLeakJudge } from "./paged-leak.ts";
import { runawayJudge } from "./runaway.ts";
import { suddenOomJudge } from "./sudden-oom.ts";
import type { TriggerJudge } from "./trigger.ts";

const JUDGES: Record<Trigger["kind"], TriggerJudge> = {
  "sudden-oom": suddenOomJudge,
  "own-limit": ownLimitJudge,
  eviction: evictionJudge,
  runaway: runawayJudge,
  live: liveJudge,
  "paged-leak": pagedLeakJudge,
};

export function judgeOf({ trigger }: Plan): TriggerJudge {
  return JUDGES[trigger.kind];
}
