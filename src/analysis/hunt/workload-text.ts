import { Document, isMap, visit } from "yaml";
import { exactQuantity } from "../../util/quantity.ts";
import { CONTAINER_NAME, GUARANTEED_MILLICORES, type Sample, type SampleContainer } from "./sample.ts";

export interface WorkloadNames {
  name: string;
  description: string;
  /** One for each container. */
  pods: readonly string[];
}

const ONE_LINE_KEYS = ["metadata", "requests", "limits"];

/** A workload file. It has no `expect`, so it is judged by the inversion rule. */
export function toWorkloadText(
  { nodeMemoryBytes, containers }: Sample,
  { name, description, pods }: WorkloadNames,
): string {
  const document = new Document({
    name,
    description,
    node: { memory: exactQuantity(nodeMemoryBytes) },
    pods: containers.map((container, index) => ({
      metadata: { name: pods[index] },
      spec: { containers: [{ name: CONTAINER_NAME, resources: resourcesOf(container) }] },
    })),
    usage: Object.fromEntries(
      containers.map(({ usageBytes, processes }, index) => {
        const memory = exactQuantity(usageBytes);
        return [`${pods[index]}/${CONTAINER_NAME}`, processes > 1 ? { memory, processes } : memory];
      }),
    ),
  });
  visit(document, {
    Pair(_, { key, value }) {
      if (isMap(value) && ONE_LINE_KEYS.includes(String(key))) value.flow = true;
    },
  });
  return document.toString({ lineWidth: 0 });
}

function resourcesOf({ qos, requestBytes, limitBytes }: SampleContainer): object | undefined {
  if (qos === "BestEffort") return undefined;
  const amounts = (bytes: number): object => ({
    memory: exactQuantity(bytes),
    ...(qos === "Guaranteed" && { cpu: `${GUARANTEED_MILLICORES}m` }),
  });
  return { requests: amounts(requestBytes), ...(limitBytes !== null && { limits: amounts(limitBytes) }) };
}
