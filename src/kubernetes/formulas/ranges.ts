import { InputError } from "../../util/errors.ts";

/** Anything in brackets with two dots, so that a range with a mistake is not taken for another kind of mistake. */
const RANGE = /(\[[^[\].]*(?:\.[^[\].]+)?\.\.[^[\]]*\])/;
const NUMBER = String.raw`\s*(-?\d{1,15}(?:\.\d{1,9})?)\s*`;
const BOUNDS = new RegExp(String.raw`^\[${NUMBER}\.\.${NUMBER}(?::${NUMBER})?\]$`);
const STEPS_BY_DEFAULT = 4;
/** Steps of 0.1 do not add up exactly in floating point. */
const DIGITS = 15;

export function hasRange(expression: string): boolean {
  return RANGE.test(expression);
}

/** The expression with each combination of its ranges' values. It throws if there are more than `most` combinations. */
export function expandRanges(name: string, expression: string, most: number): string[] {
  // Else 1[0..5] would be read as 10 to 15.
  if (/[\w.\]]\[|\][\w.]/.test(expression))
    throw new InputError(`--formula ${name}: a range needs an operator between it and a number or a name`);
  return expression.split(RANGE).reduce(
    (starts, part, index) => {
      const endings = index % 2 === 0 ? [part] : valuesOf(name, part, most, Math.floor(most / starts.length));
      return starts.flatMap((start) => endings.map((ending) => start + ending));
    },
    [""],
  );
}

function valuesOf(name: string, range: string, mostInAll: number, most: number): string[] {
  const fail = (message: string): InputError => new InputError(`--formula ${name}: ${message}`);
  const [, fromText, toText, stepText] = BOUNDS.exec(range) ?? [];
  const [from, to] = [Number(fromText), Number(toText)];
  const step = stepText === undefined ? (to - from) / STEPS_BY_DEFAULT : Number(stepText);
  if (!(from < to && step > 0 && step <= rounded(to - from)))
    throw fail(
      `write ${range} as [LOW..HIGH] or [LOW..HIGH:STEP], where HIGH is at least one step above LOW, as in [600..1000:50]`,
    );
  const count = Math.floor(Number(((to - from) / step).toFixed(6))) + 1;
  if (count > most) throw fail(`its ranges give more than ${mostInAll} formulas. Use fewer ranges or larger steps`);
  return Array.from({ length: count }, (_, index) => rounded(from + index * step)).map((value) =>
    value < 0 ? `(${value})` : String(value),
  );
}

function rounded(value: number): number {
  return Number(Number(value.toFixed(9)).toPrecision(DIGITS));
}
