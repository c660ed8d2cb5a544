import { z } from "zod";
import { COLLECT_COMMAND } from "../manifests/usage/process-table.ts";
import { VERDICTS } from "../model/rule.ts";
import { groupBy } from "../util/group-by.ts";
import { formatBytes } from "../util/quantity.ts";
import { listSome } from "../util/spelling.ts";
import { plural } from "../util/text.ts";

const ASSUMPTIONS = ["processes", "split", "usage", "total", "priority", "overhead"] as const;
export type Assumption = (typeof ASSUMPTIONS)[number];

/** A split's value is the share of a container's usage that its largest process holds, in thousandths. */
export const WHOLE_SHARE = 1000;

const verdictAtSchema = z.object({ value: z.number(), verdict: z.enum(VERDICTS) });
export type VerdictAt = z.infer<typeof verdictAtSchema>;

/** Two plausible values of one assumption that give different verdicts. */
export const flipSchema = z.object({
  assumption: z.enum(ASSUMPTIONS),
  /** The ids of the containers, or the class for a priority or an overhead. Empty for the total. */
  subjects: z.array(z.string()),
  below: verdictAtSchema,
  above: verdictAtSchema,
  /** Other assumed values that must change too, each with a value at which the flip happens. */
  together: z
    .array(z.object({ assumption: z.enum(ASSUMPTIONS), subjects: z.array(z.string()), value: z.number() }))
    .optional(),
});
export type Flip = z.infer<typeof flipSchema>;

interface Wording {
  range(flip: Flip, subject: string): string;
  /** Describes one value in words that can follow "if". */
  condition(subject: string, value: number): string;
  remedy(subjects: string): string;
}

const WORDINGS: Record<Assumption, Wording> = {
  processes: {
    range: ({ below, above }, subject) =>
      `${below.verdict} up to ${plural(below.value, "process", "processes")} in ${subject}, ${above.verdict} from ${above.value}`,
    condition: (subject, value) => `${subject} runs ${plural(value, "process", "processes")}`,
    remedy: (subjects) => `Count the processes of ${subjects}, and give --usage ID=processes=N or --processes N`,
  },
  split: {
    range: ({ below, above }, subject) =>
      `${below.verdict} if one process holds up to ${percentOf(below)} of the usage in ${subject}, ${above.verdict} from ${percentOf(above)}`,
    condition: (subject, value) => `one process holds ${percentOf({ value })} of the usage in ${subject}`,
    remedy: (subjects) =>
      `Measure the processes of ${subjects}. If the processes are equal in size, give --usage ID=processes=N. Otherwise list them in a workload file`,
  },
  usage: {
    range: ({ below, above }, subject) => {
      const [upTo, from] = [formatBytes(below.value), formatBytes(above.value)];
      return `${below.verdict} up to a usage of ${upTo} in ${subject}, ${above.verdict} ${upTo === from ? "above that" : `from ${from}`}`;
    },
    condition: (subject, value) => `${subject} uses ${formatBytes(value)}`,
    remedy: (subjects) => `Measure ${subjects}, and give --usage ID=SIZE`,
  },
  total: {
    range: ({ below, above }) =>
      `${above.verdict} if the whole node runs out at ${formatBytes(above.value)}, ${below.verdict} if the pods' cgroup runs out at ${formatBytes(below.value)}`,
    condition: (_, value) => `the pods' cgroup runs out at ${formatBytes(value)}`,
    remedy: () => "Say where memory runs out in a workload file, with domain: node or node.podsLimit",
  },
  priority: {
    range: ({ below, above }, subject) =>
      `${below.verdict} up to a priority of ${below.value} for ${subject}, ${above.verdict} from ${above.value}`,
    condition: (subject, value) => `${subject} has a priority of ${value}`,
    remedy: (subjects) => `Add the PriorityClass ${subjects} to the manifests`,
  },
  overhead: {
    range: ({ below, above }, subject) =>
      `${below.verdict} up to an overhead of ${formatBytes(below.value)} for ${subject}, ${above.verdict} from ${formatBytes(above.value)}`,
    condition: (subject, value) => `${subject} has an overhead of ${formatBytes(value)}`,
    remedy: (subjects) => `Add the RuntimeClass ${subjects} to the manifests`,
  },
};

function percentOf({ value }: { value: number }): string {
  return `${(100 * value) / WHOLE_SHARE}%`;
}

const MOST_REPLICAS_NAMED = 2;
const MOST_SUBJECTS_NAMED = 4;

/** Says where the first flip of each kind of assumption lies, and then what the user must supply. */
export function describeFlips(flips: readonly Flip[]): string | undefined {
  const nameOf = (subjects: readonly string[]): string =>
    `${subjects.length > 1 ? "each of " : ""}${listSome(subjects, MOST_REPLICAS_NAMED)}`;
  const ranges = ASSUMPTIONS.flatMap((assumption) => {
    const first = flips.find((flip) => flip.assumption === assumption);
    if (!first) return [];
    const conditions = (first.together ?? []).map((one) =>
      WORDINGS[one.assumption].condition(nameOf(one.subjects), one.value),
    );
    const range = WORDINGS[assumption].range(first, nameOf(first.subjects));
    return conditions.length > 0 ? `if ${listSome(conditions, MOST_SUBJECTS_NAMED)}, then the rule is ${range}` : range;
  });
  const missing = flips.flatMap((flip) => [flip, ...(flip.together ?? [])]);
  const remedies = [...groupBy(missing, ({ assumption }) => assumption)].map(([assumption, alike]) =>
    WORDINGS[assumption].remedy(listSome([...new Set(alike.flatMap(({ subjects }) => subjects))], MOST_SUBJECTS_NAMED)),
  );
  if (missing.some(({ assumption }) => ["processes", "split", "usage"].includes(assumption)))
    remedies.push(`For running pods, give --usage a process table: ${COLLECT_COMMAND}`);
  return flips.length > 0
    ? `the verdict depends on an assumed value: ${[ranges.join(". Also, "), ...remedies].join(". ")}`
    : undefined;
}
