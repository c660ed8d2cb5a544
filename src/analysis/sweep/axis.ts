import { MOST_PROCESSES } from "../../manifests/usage/usage-option.ts";
import { InputError, messageOf, requireWholeNumber } from "../../util/errors.ts";
import { formatBytes, MiB, parseBytes } from "../../util/quantity.ts";
import { didYouMean } from "../../util/spelling.ts";
import { scaleOfSizes, stepValues } from "./steps.ts";
import type { SweptAxis } from "./sweep-result.ts";

export const NODE_MEMORY = "node.memory";
/** In the order in which they are written in: a request goes before the limit that it would default to. */
export const CONTAINER_FIELDS = ["request", "limit", "processes", "usage"] as const;
export type AxisField = typeof NODE_MEMORY | (typeof CONTAINER_FIELDS)[number];

/** One `--vary`, before it is matched with a workload. */
export interface AxisChoice extends Omit<SweptAxis, "containers"> {
  field: AxisField;
  /** POD/CONTAINER or OWNER/CONTAINER. */
  target?: string;
}

export interface Axis extends AxisChoice, SweptAxis {}

const DEFAULT_STEPS = 100;
const MOST_STEPS = 500;
const FORM = "write it like node.memory=4Gi..1Ti or POD/CONTAINER.usage=100Mi..2Gi";

export function readAxes(choices: readonly string[], steps: number = DEFAULT_STEPS): AxisChoice[] {
  if (choices.length < 1 || choices.length > 2) throw new InputError(`give --vary once or twice; ${FORM}`);
  requireWholeNumber("--steps", steps, 2, MOST_STEPS);
  return choices.map((choice) => readAxis(choice, steps));
}

function readAxis(choice: string, steps: number): AxisChoice {
  const refusal = (fault: string): InputError => new InputError(`--vary ${choice}: ${fault}`);
  const [, parameter, ...ends] = /^([^=]+)=(.+?)\.\.(.+)$/.exec(choice) ?? [];
  if (!parameter) throw refusal(FORM);
  const [, target, name = parameter] = /^([^/]+\/[^/]+)\.(\w+)$/.exec(parameter) ?? [];
  const field = parameter === NODE_MEMORY ? NODE_MEMORY : CONTAINER_FIELDS.find((one) => target && one === name);
  if (!field) {
    const hint = didYouMean(name, target ? CONTAINER_FIELDS : [NODE_MEMORY]);
    throw refusal(`vary ${NODE_MEMORY}, or POD/CONTAINER. and one of ${CONTAINER_FIELDS.join(", ")}${hint}`);
  }
  const isCount = field === "processes";
  const [from = 0, to = 0] = ends.map((text) => {
    try {
      return isCount ? readCount(text) : readSize(text, field);
    } catch (error) {
      throw refusal(messageOf(error));
    }
  });
  if (from >= to) throw refusal("the first value must be below the second");
  const span = { from, to, scale: isCount ? "linear" : scaleOfSizes(from, to) } as const;
  return { parameter, field, target, unit: isCount ? "processes" : "bytes", ...span, values: stepValues(span, steps) };
}

function readCount(text: string): number {
  const count = /^\d+$/.test(text) ? Number(text) : Number.NaN;
  requireWholeNumber(text, count, 1, MOST_PROCESSES);
  return count;
}

/** A size below 1Mi has most likely lost its unit. */
function readSize(text: string, field: AxisField): number {
  const bytes = parseBytes(text);
  if (bytes < MiB && !(bytes === 0 && field === "request"))
    throw new InputError(`${formatBytes(bytes)} is too small; a size is at least 1Mi, or 0 for a request`);
  return bytes;
}
