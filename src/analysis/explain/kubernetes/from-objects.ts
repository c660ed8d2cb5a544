import type { Field } from "../../../input/field.ts";
import { bytesOf, type ReportedKill, readMessage } from "./reported-kill.ts";

/** The kills in Pods and Events, alone or in Lists. Anything may be missing, since people cut what they paste. */
export function readObject(object: Field): ReportedKill[] {
  const items = Array.isArray(object.value) ? object.items() : object.at("items").items();
  // An alias can put a List inside itself.
  if (items.length > 0) return object.path.length > DEEPEST_LIST ? [] : items.flatMap(readObject);
  // Exporters and watches wrap an Event.
  const [event] = [object, object.at("event"), object.at("object")].filter(
    (one) => one.at("involvedObject").value ?? one.at("regarding").value,
  );
  return event ? readEvent(event) : readPod(object);
}

const DEEPEST_LIST = 6;

function textAt(field: Field, ...path: string[]): string | undefined {
  const { value } = field.at(...path);
  return typeof value === "string" && value !== "" ? value : undefined;
}

function readEvent(event: Field): ReportedKill[] {
  const object = event.at("involvedObject").value ? event.at("involvedObject") : event.at("regarding");
  const nameIf = (kind: string): string | undefined =>
    textAt(object, "kind") === kind ? textAt(object, "name") : undefined;
  const kill = readMessage(textAt(event, "message") ?? textAt(event, "note") ?? "", {
    node: nameIf("Node") ?? textAt(event, "source", "host") ?? textAt(event, "reportingInstance"),
    namespace: textAt(object, "namespace"),
    pod: nameIf("Pod"),
    time: textAt(event, "lastTimestamp") ?? textAt(event, "eventTime"),
  });
  return kill ? [kill] : [];
}

function readPod(pod: Field): ReportedKill[] {
  const status = pod.at("status").value ? pod.at("status") : pod;
  const subject = {
    node: textAt(pod, "spec", "nodeName"),
    namespace: textAt(pod, "metadata", "namespace"),
    pod: textAt(pod, "metadata", "name"),
    qos: textAt(status, "qosClass"),
  };
  const specs = [...pod.at("spec", "initContainers").items(), ...pod.at("spec", "containers").items()];
  const statuses = [...status.at("initContainerStatuses").items(), ...status.at("containerStatuses").items()];
  const killed = statuses.flatMap((own): ReportedKill[] => {
    const ending = ["state", "lastState"]
      .map((state) => own.at(state, "terminated"))
      .find((one) => textAt(one, "reason") === "OOMKilled");
    if (!ending) return [];
    const container = textAt(own, "name");
    const spec = specs.find((one) => textAt(one, "name") === container);
    const amount = (part: string): number | undefined =>
      bytesOf(own.at("resources", part, "memory").value ?? spec?.at("resources", part, "memory").value);
    const limitBytes = amount("limits") ?? bytesOf(pod.at("spec", "resources", "limits", "memory").value);
    const restarts = own.at("restartCount").value;
    return [
      {
        killer: "kernel",
        reason: "OOMKilled",
        ...subject,
        container,
        time: textAt(ending, "finishedAt"),
        restarts: typeof restarts === "number" ? restarts : undefined,
        requestBytes: amount("requests"),
        limitBytes,
        hasNoLimit: spec && limitBytes === undefined,
      },
    ];
  });
  const eviction = readMessage(textAt(status, "message") ?? "", subject);
  return eviction ? [eviction, ...killed] : killed;
}
