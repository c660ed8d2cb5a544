import { listShipped } from "../../input/shipped.ts";
import { openProvider } from "../../provider/choose-provider.ts";
import type { HealthCheck } from "../../provider/provider.ts";
import type { Paint } from "../../report/text.ts";
import { EXIT } from "../exit-code.ts";
import { interruptibleContext } from "../interruption.ts";
import { type OutputOptions, print } from "../output.ts";

interface Diagnosis {
  clusters: { name: string; ready: boolean; findings: HealthCheck[] }[];
}

/** Succeeds if at least one cluster is ready. */
export async function doctor(options: OutputOptions & { cluster?: string }): Promise<number> {
  const { signal } = interruptibleContext();
  const choices = options.cluster ? [options.cluster] : listShipped("cluster").map(({ name }) => name);
  const clusters = await Promise.all(
    choices.map(async (choice) => {
      const provider = await openProvider(choice);
      const findings = await provider.diagnose(signal);
      return { name: provider.name, ready: findings.every(({ remedy }) => !remedy), findings };
    }),
  );
  print({ clusters }, renderDiagnosis, options);
  return clusters.some(({ ready }) => ready) ? EXIT.ok : EXIT.machine;
}

function renderDiagnosis({ clusters }: Diagnosis, paint: Paint): string {
  const renderCheck = ({ subject, state, remedy }: HealthCheck): string =>
    `  ${remedy ? paint("fix", "red") : paint("ok ", "green")}  ${paint(`${subject}: ${state}${remedy ? `; ${remedy}` : ""}`)}\n`;
  return clusters
    .map(
      ({ name, ready, findings }) =>
        `${paint(`${name}: ${ready ? "ready" : "not ready"}`, "bold")}\n${findings.map(renderCheck).join("")}`,
    )
    .join("\n");
}
