import { explainScene } from "../../explain/explain.ts";
import { chooseFormulas } from "../../model/formulas/index.ts";
import { renderExplanations } from "../../report/explanation-text.ts";
import { type LogOptions, openLog } from "../log-options.ts";
import { type OutputOptions, print } from "../output.ts";

export async function explain(
  path: string,
  options: LogOptions & OutputOptions & { formula?: string[] },
): Promise<void> {
  const formulas = chooseFormulas(options.formula ?? ["all"]);
  const { events, noKill, sceneOf } = await openLog(path, options);
  if (events.length === 0)
    print({ events: [], message: noKill }, ({ message }, paint) => `${paint(message)}\n`, options);
  else print({ events: events.map((event) => explainScene(sceneOf(event), formulas)) }, renderExplanations, options);
}
