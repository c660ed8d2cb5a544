import type { Field } from "../../../input/field.ts";
import type { TextForm } from "../text-form.ts";
import { readMessage, underPressure } from "./messages.ts";
import { about, bytesOf, type ContainerFacts, type ReportedKill, type Subject, withLimits } from "./reported-kill.ts";

export interface ObjectReading {
  /** Undefined unless the text is Kubernetes objects and nothing else. */
  form: TextForm["form"];
  reported: ReportedKill[];
  /** Of every status and Event, with the containers' exit codes. */
  messages: string[];
}

const DEEPEST_LIST = 6;

/** The kills in Pods, Nodes and Events, alone or in Lists. Anything may be missing, since people cut what they paste. */
export function readObjects(documents: readonly Field[]): ObjectReading {
  const messages: string[] = [];
  const read = (message: string | undefined, subject: Subject): ReportedKill[] => {
    if (message === undefined) return [];
    messages.push(message);
    const found = readMessage(message);
    return found ? [about(found.kill, subject)] : [];
  };
  const objects = documents.flatMap(itemsOf);
  const events = objects.map(eventIn);
  const reported = objects.flatMap((object, index) => {
    const event = events[index];
    if (event) return readEvent(event, read);
    return textAt(object, "kind") === "Node" ? readNode(object) : readPod(object, read);
  });
  const isWhole = documents.length > 0 && documents.every(isKubernetesObject);
  const pods = objects.filter((one) => textAt(one, "kind") === "Pod" || one.at("spec", "containers").value);
  const hasStatus = pods.some((pod) => statusesOf(pod).length > 0);
  const form = hasStatus ? "pod" : events.some(Boolean) ? "events" : "objects";
  return { form: isWhole ? form : undefined, reported, messages };
}

type MessageReader = (message: string | undefined, subject: Subject) => ReportedKill[];

function itemsOf(object: Field): Field[] {
  const items = Array.isArray(object.value) ? object.items() : object.at("items").items();
  if (items.length === 0) return [object];
  // An alias can put a List inside itself.
  return object.path.length > DEEPEST_LIST ? [] : items.flatMap(itemsOf);
}

/** A line of a log that is pasted after YAML may pass for one more key, but that key has spaces. */
function isKubernetesObject(document: Field): boolean {
  const objects = Array.isArray(document.value) ? document.items() : [document];
  return objects.every(
    (one) =>
      (eventIn(one) ?? /^[A-Z]\w+$/.test(textAt(one, "kind") ?? "")) &&
      (textAt(one, "apiVersion") ?? one.at("metadata").value ?? one.at("items").value ?? eventIn(one)) &&
      !one.entries().some(([key]) => key.includes(" ")),
  );
}

/** Exporters and watches wrap an Event. */
function eventIn(object: Field): Field | undefined {
  return [object, ...["event", "object", "jsonPayload", "_source"].map((key) => object.at(key))].find(
    (one) => one.at("involvedObject").value ?? one.at("regarding").value,
  );
}

function textAt(field: Field, ...path: string[]): string | undefined {
  const { value } = field.at(...path);
  return typeof value === "string" && value !== "" ? value : undefined;
}

function readEvent(event: Field, read: MessageReader): ReportedKill[] {
  const object = event.at("involvedObject").value ? event.at("involvedObject") : event.at("regarding");
  const nameIf = (kind: string): string | undefined =>
    textAt(object, "kind") === kind ? textAt(object, "name") : undefined;
  const subject = {
    node: nameIf("Node") ?? textAt(event, "source", "host") ?? textAt(event, "reportingInstance"),
    namespace: textAt(object, "namespace"),
    pod: nameIf("Pod"),
    container: /^spec\.\w+\{(.+)\}$/.exec(textAt(object, "fieldPath") ?? "")?.[1],
    time: textAt(event, "lastTimestamp") ?? textAt(event, "eventTime"),
  };
  const kills = read(textAt(event, "message") ?? textAt(event, "note"), subject);
  const isKill = kills.length === 0 && subject.pod && textAt(event, "reason") === "OOMKilled";
  return isKill ? [about({ killer: "kernel", reason: "OOMKilled" }, subject)] : kills;
}

function readNode(node: Field): ReportedKill[] {
  return node
    .at("status", "conditions")
    .items()
    .filter((one) => textAt(one, "status") === "True")
    .flatMap((one) => /^(?:Memory|Disk|PID)Pressure$/.exec(textAt(one, "type") ?? "")?.[0] ?? [])
    .map((condition) => ({ ...underPressure("NodePressure", [condition]), node: textAt(node, "metadata", "name") }));
}

/** Tekton calls them steps. */
function statusesOf(pod: Field): Field[] {
  const status = pod.at("status").value ? pod.at("status") : pod;
  return ["initContainerStatuses", "containerStatuses", "ephemeralContainerStatuses", "steps"].flatMap((key) =>
    status.at(key).items(),
  );
}

function readPod(pod: Field, read: MessageReader): ReportedKill[] {
  const status = pod.at("status").value ? pod.at("status") : pod;
  const subject = {
    node: textAt(pod, "spec", "nodeName"),
    namespace: textAt(pod, "metadata", "namespace"),
    pod: textAt(pod, "metadata", "name"),
    qos: textAt(status, "qosClass"),
  };
  const specs = [...pod.at("spec", "initContainers").items(), ...pod.at("spec", "containers").items()];
  const killed = statusesOf(pod).flatMap((own): ReportedKill[] => {
    const container = textAt(own, "name");
    const spec = specs.find((one) => textAt(one, "name") === container);
    const amount = (part: string): number | undefined =>
      bytesOf(own.at("resources", part, "memory").value ?? spec?.at("resources", part, "memory").value);
    const limitBytes = amount("limits") ?? bytesOf(pod.at("spec", "resources", "limits", "memory").value);
    const restarts = own.at("restartCount").value;
    const facts: ContainerFacts = {
      container,
      restarts: typeof restarts === "number" ? restarts : undefined,
      requestBytes: amount("requests"),
      limitBytes,
      hasNoLimit: spec && limitBytes === undefined,
    };
    // The later state comes last, and so wins where the two are merged.
    const states = [
      own.at("lastState", "terminated"),
      own.at("state", "terminated"),
      own.at("terminated"),
      own.at("state", "waiting"),
    ];
    return states.flatMap((state): ReportedKill[] => {
      const ofState = { ...subject, container, time: textAt(state, "finishedAt") };
      if (textAt(state, "reason") === "OOMKilled")
        return [{ killer: "kernel", reason: "OOMKilled", ...ofState, ...facts }];
      const { value: exitCode } = state.at("exitCode");
      if (typeof exitCode === "number") read(`exit code ${exitCode}`, ofState);
      return read(textAt(state, "message"), ofState).map((kill) => withLimits(kill, [facts]));
    });
  });
  const ofPod = status === pod && !subject.pod ? [] : read(textAt(status, "message"), subject);
  const isEvicted = ofPod.length === 0 && textAt(status, "reason") === "Evicted";
  return [...ofPod, ...(isEvicted ? [about({ killer: "kubelet", reason: "Evicted" }, subject)] : []), ...killed];
}
