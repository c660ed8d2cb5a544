import { z } from "zod";
import { VERDICTS } from "../model/rule.ts";
import { formatBytes } from "../util/quantity.ts";
import { listSome } from "../util/spelling.ts";
import { plural } from "../util/text.ts";

export const ASSUMPTIONS = ["processes", "split", "usage", "total", "priority", "overhead"] as const;
export type Assumption = (typeof ASSUMPTIONS)[number];

/** A split's value is the share of a container's usage that its largest process holds, in thousandths. */
export const WHOLE_SHARE = 1000;

const verdictAtSchema = z.object({ value: z.number(), verdict: z.enum(VERDICTS) });
export type VerdictAt = z.infer<typeof verdictAtSchema>;

/** Two plausible values of one assumption that give different verdicts. */
export const flipSchema = z.object({
  assumption: z.enum(ASSUMPTIONS),
  /** The containers, or for a priority or an overhead the class. None for the total. */
  subjects: z.array(z.string()),
  below: verdictAtSchema,
  above: verdictAtSchema,
});
export type Flip = z.infer<typeof flipSchema>;

interface Wording {
  range(flip: Flip, subject: string): string;
  remedy(subjects: string): string;
}

const WORDINGS: Record<Assumption, Wording> = {
  processes: {
    range: ({ below, above }, subject) =>
      `${below.verdict} up to ${plural(below.value, "process", "processes")} in ${subject}, ${above.verdict} from ${above.value}`,
    remedy: (subjects) => `Count the processes of ${subjects}, and give --usage ID=processes=N or --processes N`,
  },
  split: {
    range: ({ below, above }, subject) =>
      `${below.verdict} if one process holds up to ${percentOf(below)} of the usage in ${subject}, ${above.verdict} from ${percentOf(above)}`,
    remedy: (subjects) =>
      `Measure the processes of ${subjects}. Give equal ones as --usage ID=processes=N, and others by name in a workload file`,
  },
  usage: {
    range: ({ below, above }, subject) => {
      const [upTo, from] = [formatBytes(below.value), formatBytes(above.value)];
      return `${below.verdict} up to a usage of ${upTo} in ${subject}, ${above.verdict} ${upTo === from ? "above that" : `from ${from}`}`;
    },
    remedy: (subjects) => `Measure ${subjects}, and give --usage ID=SIZE`,
  },
  total: {
    range: ({ below, above }) =>
      `${above.verdict} if the whole node runs out at ${formatBytes(above.value)}, ${below.verdict} if the pods' cgroup does at ${formatBytes(below.value)}`,
    remedy: () => "Say which in a workload file, with domain: node or node.podsLimit",
  },
  priority: {
    range: ({ below, above }, subject) =>
      `${below.verdict} up to a priority of ${below.value} for ${subject}, ${above.verdict} from ${above.value}`,
    remedy: (subjects) => `Add the PriorityClass ${subjects} to the manifests`,
  },
  overhead: {
    range: ({ below, above }, subject) =>
      `${below.verdict} up to an overhead of ${formatBytes(below.value)} for ${subject}, ${above.verdict} from ${formatBytes(above.value)}`,
    remedy: (subjects) => `Add the RuntimeClass ${subjects} to the manifests`,
  },
};

function percentOf({ value }: VerdictAt): string {
  return `${(100 * value) / WHOLE_SHARE}%`;
}

const MOST_REPLICAS_NAMED = 2;
const MOST_SUBJECTS_NAMED = 4;

/** For each sort of assumption: where the first one flips the verdict, and all that the user must supply. */
export function describeFlips(flips: readonly Flip[]): string | undefined {
  const parts = ASSUMPTIONS.flatMap((assumption) => {
    const alike = flips.filter((flip) => flip.assumption === assumption);
    const [first] = alike;
    if (!first) return [];
    const { range, remedy } = WORDINGS[assumption];
    const subject = `${first.subjects.length > 1 ? "each of " : ""}${listSome(first.subjects, MOST_REPLICAS_NAMED)}`;
    return `${range(first, subject)}. ${remedy(listSome([...new Set(alike.flatMap(({ subjects }) => subjects))], MOST_SUBJECTS_NAMED))}`;
  });
  return parts.length > 0 ? `it depends on what is assumed: ${parts.join(". Also, ")}` : undefined;
}
