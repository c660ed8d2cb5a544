import fc from "fast-check";
import { expect, test } from "vitest";
import { chooseFormulas } from "../../src/kubernetes/formulas/index.ts";
import { InputError } from "../../src/util/errors.ts";

const evaluate = (expression, input = {}) =>
  chooseFormulas([`mine=${expression}`])[0].burstable({ request: 8, limit: 32, capacity: 1000, ...input });

function mistakeOf(action) {
  try {
    action();
  } catch (error) {
    expect(error).toBeInstanceOf(InputError);
    return error.message;
  }
  return expect.unreachable("it was accepted");
}

test.each([
  ["L <= R ? 3 : 1000 - 1000*R/C", 992],
  ["(R)", 8],
  [" R\r\n\t+ L ", 40],
  ["2**3**2 - -R + +1", 521],
  ["L % 5 + .5 + 1e3 + 1_000 + 0x10 + 1e-01*10", 2019.5],
  ["(R < L) + (R > L) + (R >= 8) + (R == 8) + (R === 8) + (R != 8) + (R !== 8)", 4],
  ["!R + 2*!0 + (R && 4) + (0 || 8) + (0 && 0/0) + (16 || 0/0)", 30],
  ["min(C, L, R) + max(R, L)", 40],
  ["floor(-1.5) + 10*ceil(1.5) + 100*trunc(-1.5) + 1000*round(-1.5)", -2082],
  ["log2(R) + log10(C) + log(exp(1)) + sqrt(abs(-16)) + len64(R)", 15],
  ["Ti/Gi + Mi/Ki + Ki", 3072],
  [`${"(".repeat(200)}R${")".repeat(200)}`, 8],
])("%j is %d", (expression, value) => {
  expect(evaluate(expression)).toBe(value);
});

test("L is C where there is no limit or a higher one", () => {
  expect([undefined, 2000, 999].map((limit) => evaluate("L", { limit }))).toEqual([1000, 1000, 999]);
});

// The § marks the place of the caret.
test.each([
  ["R §^ 2", "write **"],
  ["1000*R§//C", "floor(a / b)"],
  ["R §/* bytes */ + 1", "comments are not allowed"],
  ["R §<!--C", "comments are not allowed"],
  ["R + §010", "octal"],
  ["R + §08", "octal"],
  ["R > 1§Gi", "(2*Gi)"],
  ["R §C", "expected an operator"],
  ["R§; 1", "expected an operator"],
  ["(R)§)", "expected an operator"],
  ["(R + 1§", "ends too soon"],
  ["R + §* 2", "unexpected token"],
  ["R §× 2", "unexpected character"],
  ["-R§**2", "(-a)**b"],
  ["1 + §r", 'no value "r"'],
  ["§constructor", "no value"],
  ["§Math.log2(R)", 'no function "Math.log2"'],
  ["§400(R/L)", "Multiply with *"],
  ["§log(R, 2)", "one argument, not 2"],
  ["§min(R)", "two or more"],
  ["1 < R §< 5", "do not chain"],
  ["R §= L ? 1 : 2", "write =="],
  ["1§,500 - R", "comma"],
  ["R §>> 2", "no operator >>"],
  ["L §?? C", "no operator ??"],
  ["§~R", "no operator ~"],
  ["§'1'", "expected a number"],
  ["§1n", "expected a number"],
  ["§R.length", "only numbers"],
  ["§() => 1", "only numbers"],
  ["(R-8)§/0", "not a number for R=8, L=32, C=1000"],
  ["§sqrt(-R) > 1 ? 3 : 999", "not a number for R=8"],
  ["§len64(1/0)", "not a number"],
])("%s: %s", (marked, hint) => {
  const expression = marked.replace("§", "");
  const [message, ...place] = mistakeOf(() => evaluate(expression)).split("\n");
  expect(message).toContain(hint);
  expect(place).toEqual([`  ${expression}`, `  ${" ".repeat(marked.indexOf("§"))}^`]);
});

test.each([
  [["mine="], "is empty"],
  [[`mine=${"R+".repeat(500)}R`], "at most 1000"],
  [[`mine=${"(".repeat(1000)}`], "--formula mine:"],
  [["=R"], "cannot be the NAME"],
  [["../up=R"], "cannot be the NAME"],
  [[`${"n".repeat(41)}=R`], "up to 40"],
  [["L <= R ? 3 : 999"], "NAME=EXPRESSION"],
  [["R==L ? 3 : 999"], "NAME=EXPRESSION"],
  [["propsed"], "memory-guaranteed, all or kubelet"],
  [["kubelet"], "only oomlab run takes it"],
  [["a=R", "a=L"], 'already a formula "a"'],
  [["a=R", "A=R"], 'already a formula "a"'],
  ...["legacy", "Tie-Break", "all", "kubelet", "any"].map((name) => [[`${name}=R`], "is taken"]),
])("choices %#: refused", (choices, hint) => {
  expect(mistakeOf(() => chooseFormulas(choices))).toContain(hint);
});

test("each formula is chosen once, in the order given", () => {
  const formulas = chooseFormulas(["mine = R + 1", "tie-break", "all", "mine=R + 1"]);
  expect(formulas.map(({ name }) => name)).toEqual([
    "mine",
    "tie-break",
    "legacy",
    "proposed",
    "proposed-bits",
    "memory-guaranteed",
  ]);
  expect(formulas[0].summary).toBe("R + 1");
});

test("any text gives a number or an input error", () => {
  const token = fc.constantFrom(
    ..."R L C 0 1 Gi min log2 ( ) , + - * / ** < == ! && ? : . ` ' { [ # \\ =".split(" "),
    " ",
  );
  const property = fc.property(fc.array(token, { maxLength: 8 }), (tokens) => {
    try {
      const value = evaluate(tokens.join(""));
      return typeof value === "number" && !Number.isNaN(value);
    } catch (error) {
      return error instanceof InputError;
    }
  });
  fc.assert(property, { seed: 142230, numRuns: 5000 });
});
