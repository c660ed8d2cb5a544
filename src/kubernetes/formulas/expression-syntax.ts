import { createRequire } from "node:module";
import type * as Acorn from "acorn";

/** Also bounds how deep the parser and the evaluator recurse. */
export const LONGEST_EXPRESSION = 1000;

/** Makes the error for a mistake at an offset in the expression. */
export type Blame = (offset: number, message: string) => Error;

/** The syntax tree of the whole text. */
export function parseExpression(text: string, blame: Blame): Acorn.Expression {
  // Loaded here, so that a command without an expression does not pay for it.
  const acorn: typeof Acorn = createRequire(import.meta.url)("acorn");
  let tree: Acorn.Expression;
  try {
    tree = acorn.parseExpressionAt(text, 0, {
      ecmaVersion: 2022,
      // Otherwise the tree of "(R)" ends before the text does.
      preserveParens: true,
      // Skipping comments would read Python's 1000*R//C as 1000*R.
      onComment: (_isBlock, _comment, start) => {
        throw blame(start, "comments are not allowed; for integer division write floor(a / b)");
      },
    });
  } catch (error) {
    if (!(error instanceof SyntaxError && "pos" in error && typeof error.pos === "number")) throw error;
    throw blame(error.pos, describeSyntaxError(error.message, text.slice(error.pos)));
  }
  const rest = text.slice(tree.end).trimStart();
  if (rest !== "") throw blame(text.length - rest.length, "expected an operator or the end of the expression");
  return tree;
}

function describeSyntaxError(message: string, rest: string): string {
  if (rest === "") return "the expression ends too soon";
  if (message.startsWith("Identifier directly after number")) return "put * between a number and a name, as in (2*Gi)";
  if (rest.startsWith("**")) return "** needs a plain operand on its left; write (-a)**b or -(a**b)";
  if (rest.startsWith("=")) return "unexpected =; to compare, write ==, <= or >=";
  if (message.startsWith("Unterminated regular expression")) return "/ needs an operand on its left";
  return message.replace(/ \(\d+:\d+\)$/, "").replace(/^./, (first) => first.toLowerCase());
}
