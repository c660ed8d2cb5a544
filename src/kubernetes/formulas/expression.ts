import type { AnyNode, BinaryExpression, CallExpression, Literal } from "acorn";
import { InputError } from "../../util/errors.ts";
import { type Blame, LONGEST_EXPRESSION, parseExpression } from "./expression-syntax.ts";
import {
  ARITHMETIC,
  COMPARISONS,
  type Evaluate,
  FUNCTIONS_OF_ONE,
  FUNCTIONS_OF_SEVERAL,
  PREFIXES,
  VALUES,
} from "./expression-terms.ts";
import { type Formula, reachableLimit } from "./formula.ts";

interface Source {
  text: string;
  blame: Blame;
  /** The names of the values that have been read so far. */
  values: Set<string>;
}

const UNKNOWN_VALUES = new Map([
  ["U", "U needs the usage of every container. Give --usage"],
  ["P", "P needs the priority of every pod. Add each PriorityClass to the manifests"],
]);

/** A user's formula. Its text is never executed: the syntax tree becomes closures, once. */
export function expressionFormula(name: string, expression: string): Formula {
  // On one line, so that a caret can point into it.
  const text = expression.trim().replace(/\s+/g, " ");
  const fail = (message: string): InputError => new InputError(`--formula ${name}: ${message}`);
  if (text === "") throw fail(`the expression is empty; write it after the =, as in '${name}=1000 - 1000*R/C'`);
  if (text.length > LONGEST_EXPRESSION)
    throw fail(`the expression has ${text.length} characters, but at most ${LONGEST_EXPRESSION} are allowed`);
  const blame: Blame = (offset, message) => fail(`${message}\n  ${text}\n  ${" ".repeat(offset)}^`);
  const values = new Set<string>();
  const burstable = compile(parseExpression(text, blame), { text, blame, values });
  if (values.has("B") && !values.has("U"))
    throw fail(
      "B needs U, because only a formula that uses a container's usage (U) can give BestEffort containers their oom_score_adj",
    );
  return { name, summary: text, burstable, followsUsage: values.has("U"), scoresBestEffort: values.has("B") };
}

function compile(node: AnyNode, source: Source): Evaluate {
  switch (node.type) {
    case "ParenthesizedExpression":
      return compile(node.expression, source);
    case "Literal":
      return compileNumber(node, source);
    case "Identifier": {
      const [value, whyUnknown] = [VALUES.get(node.name), UNKNOWN_VALUES.get(node.name)];
      if (!value)
        throw source.blame(
          node.start,
          `there is no value "${node.name}". Choose from ${[...VALUES.keys()].join(", ")}`,
        );
      source.values.add(node.name);
      return whyUnknown ? refusingNaN(value, node.start, source, whyUnknown) : value;
    }
    case "UnaryExpression": {
      const apply = PREFIXES.get(node.operator);
      if (!apply) throw source.blame(node.start, `there is no operator ${node.operator}`);
      const operand = compile(node.argument, source);
      return (input) => apply(operand(input));
    }
    case "BinaryExpression":
      return refusingNaN(compileBinary(node, source), operatorOffset(node.left, source), source);
    case "LogicalExpression": {
      if (node.operator === "??") throw source.blame(operatorOffset(node.left, source), "there is no operator ??");
      const [left, right] = [compile(node.left, source), compile(node.right, source)];
      return node.operator === "&&" ? (input) => left(input) && right(input) : (input) => left(input) || right(input);
    }
    case "ConditionalExpression": {
      const test = compile(node.test, source);
      const [ifTrue, ifFalse] = [compile(node.consequent, source), compile(node.alternate, source)];
      return (input) => (test(input) ? ifTrue(input) : ifFalse(input));
    }
    case "CallExpression":
      return refusingNaN(compileCall(node, source), node.start, source);
    case "AssignmentExpression":
      throw source.blame(operatorOffset(node.left, source), "a formula cannot assign; to compare, write ==");
    case "SequenceExpression":
      throw source.blame(
        operatorOffset(node.expressions[0] ?? node, source),
        "a comma only separates a function's arguments; write numbers as 1000 or 0.5",
      );
    default:
      throw source.blame(node.start, "a formula has only numbers, R, L, C, U, P, B, units, operators and functions");
  }
}

function compileNumber({ value, raw = "", start }: Literal, { blame }: Source): Evaluate {
  if (typeof value !== "number") throw blame(start, "expected a number");
  if (/^0\d/.test(raw)) throw blame(start, "a leading zero could mean octal; leave it out");
  return () => value;
}

function compileBinary(node: BinaryExpression, source: Source): Evaluate {
  const { operator } = node;
  const offset = operatorOffset(node.left, source);
  const apply = ARITHMETIC.get(operator) ?? COMPARISONS.get(operator);
  if (!apply)
    throw source.blame(offset, `there is no operator ${operator}${operator === "^" ? "; for a power, write **" : ""}`);
  if (isComparison(node) && (isComparison(node.left) || isComparison(node.right)))
    throw source.blame(offset, "comparisons do not chain; write a < b && b < c");
  const [left, right] = [compile(node.left, source), compile(node.right, source)];
  return (input) => apply(left(input), right(input));
}

function compileCall({ callee, arguments: given }: CallExpression, source: Source): Evaluate {
  const name = source.text.slice(callee.start, callee.end);
  const ofOne = FUNCTIONS_OF_ONE.get(name);
  const ofSeveral = FUNCTIONS_OF_SEVERAL.get(name);
  if (!ofOne && !ofSeveral) {
    const known = [...FUNCTIONS_OF_ONE.keys(), ...FUNCTIONS_OF_SEVERAL.keys()].join(", ");
    throw source.blame(callee.start, `there is no function "${name}". Multiply with *, or choose from ${known}`);
  }
  const operands = given.map((operand) => compile(operand, source));
  const [first] = operands;
  if (ofOne && first && operands.length === 1) return (input) => ofOne(first(input));
  if (ofSeveral && operands.length > 1)
    return operands.reduce((left, right) => (input) => ofSeveral(left(input), right(input)));
  const wanted = ofOne ? "one argument" : "two or more arguments";
  throw source.blame(callee.start, `${name} takes ${wanted}, not ${operands.length}`);
}

/** Checked at every step, because a comparison would turn NaN into a plausible oom_score_adj. */
function refusingNaN(evaluate: Evaluate, offset: number, { blame }: Source, cause?: string): Evaluate {
  return (input) => {
    const value = evaluate(input);
    if (!Number.isNaN(value)) return value;
    throw blame(
      offset,
      cause ?? `this is not a number for R=${input.request}, L=${reachableLimit(input)}, C=${input.capacity}`,
    );
  };
}

function isComparison(node: AnyNode): boolean {
  return node.type === "BinaryExpression" && COMPARISONS.has(node.operator);
}

function operatorOffset(left: AnyNode, { text }: Source): number {
  return text[left.end] === " " ? left.end + 1 : left.end;
}
