import { type Field, isMapping } from "../input/field.ts";
import { InputError } from "../util/errors.ts";

export type Labels = Record<string, string>;

const NAME = "[\\w./-]+";
const VALUE = "[\\w.-]*";
const EXISTENCE = new RegExp(`^(!?) *(${NAME})$`);
const EQUALITY = new RegExp(`^(${NAME}) *(==?|!=) *(${VALUE})$`);
const MEMBERSHIP = new RegExp(`^(${NAME}) +(in|notin) *\\(([\\w., -]*)\\)$`);
const LONGEST_SELECTOR = 4096;

export function labelsOf(mapping: Field): Record<string, string> {
  return Object.fromEntries(
    Object.entries(isMapping(mapping.value) ? mapping.value : {}).map(([key, value]) => [key, String(value ?? "")]),
  );
}

/** A selector as `kubectl --selector` takes it. */
export function parseSelector(selector: string, option: string): (labels: Labels) => boolean {
  if (selector.length > LONGEST_SELECTOR)
    throw new InputError(`${option}: it has more than ${LONGEST_SELECTOR} characters`);
  const requirements = selector.split(/,(?![^(]*\))/).map((text) => {
    const [, not, present] = EXISTENCE.exec(text.trim()) ?? [];
    if (present) return (labels: Labels) => Object.hasOwn(labels, present) !== Boolean(not);
    const [, key, operator, list = ""] = EQUALITY.exec(text.trim()) ?? MEMBERSHIP.exec(text.trim()) ?? [];
    if (!key)
      throw new InputError(
        `${option}: "${text}" is not a label selector. Write it like tier=critical, tier!=batch or 'tier in (a,b)'`,
      );
    const values = list.split(",").map((value) => value.trim());
    const isNegated = operator === "!=" || operator === "notin";
    return (labels: Labels) => values.some((value) => labels[key] === value) !== isNegated;
  });
  return (labels) => requirements.every((isMet) => isMet(labels));
}
