import { stripVTControlCharacters } from "node:util";
import { detach } from "../../../kernel/log/line-filter.ts";
import { bytesOf, type ReportedKill, readMessage, type Subject, TELLS_OF_A_KILL } from "./reported-kill.ts";

/** What `kubectl describe pod` has said so far of one container. */
interface DescribedContainer {
  name?: string;
  /** The heading that the present lines stand under. */
  section?: string;
  isKilled?: boolean;
  isReadingItsEnd?: boolean;
  /** Its last part has been seen, so it has no resources that were not. */
  isWhole?: boolean;
  facts: Pick<ReportedKill, "time" | "restarts" | "requestBytes" | "limitBytes">;
}

/** Turns most of a journal away at little cost. */
const MAY_MATTER =
  /^\W{0,40}(?:Namespace|Containers|State|Limits|Requests|QoS Class|Roles):|OOMKilled|low on resource|System OOM|evicted successfully/m;
const KEY_AND_VALUE = /^([\w -]{1,64}):(?:\s+(.*))?$/;
const FIRST_CONTAINER_KEYS = ["Container ID", "Image", "Port", "State", "Last State", "Limits", "Requests"];
const POD_TABLE_ROW =
  /^(?:([a-z0-9-]+) +)?(?:pod\/)?([a-z0-9][a-z0-9.-]*) +\d+\/\d+ +(?:Init:)?(OOMKilled|Evicted)(?: +(\d+))?/;
const BARE_REASON = /reason\W{1,16}OOMKilled\b/i;
const EVICTION_LOG =
  /evicted successfully" pod="([\w.-]+)\/([\w.-]+)"|pod ([a-z0-9.-]+)_([a-z0-9-]+)\(\S+\) is evicted successfully/;
const NODE_OF_EVENT = /\bnode\/([\w.-]+)|\bkubelet, ([\w.-]+)|\bNode +([a-z0-9][\w.-]*) +Warning/i;
const LONGEST_LINE = 4096;

/** Finds the kills in what kubectl and the kubelet print. It goes by words and not by indentation, which pastes lose. */
export class TextReader {
  readonly #kills: ReportedKill[] = [];
  /** Of the object that is being described. Its class comes after its containers. */
  #subject: Subject = {};
  #name: string | undefined;
  #ofSubject: ReportedKill[] = [];
  #container: DescribedContainer = { facts: {} };
  #lastHeading: string | undefined;
  #wasRelevant = false;

  add(pasted: string): void {
    const block = stripVTControlCharacters(pasted).replace(/[\t\u00a0]/g, " ");
    const isRelevant = MAY_MATTER.test(block);
    if (isRelevant || this.#wasRelevant) {
      for (const line of block.split("\n"))
        this.#addLine(
          line
            .slice(0, LONGEST_LINE)
            .replace(/^[\s>|]+/, "")
            .trimEnd(),
        );
    }
    this.#wasRelevant = isRelevant;
  }

  end(): ReportedKill[] {
    this.#endObject();
    return this.#kills;
  }

  #addLine(line: string): void {
    if (line === "") return;
    const [, key, value = ""] = KEY_AND_VALUE.exec(line) ?? [];
    if (TELLS_OF_A_KILL.test(line)) this.#addMessage(detach(line));
    else if (key !== undefined && /^[A-Z]/.test(key)) this.#addField(key, detach(value));
    else if (key === "memory") this.#addMemory(value);
    else this.#addOtherLine(line);
    this.#lastHeading = key !== undefined && value === "" && /^[a-z0-9-]+$/.test(key) ? detach(key) : undefined;
  }

  #addField(key: string, value: string): void {
    if (this.#lastHeading && FIRST_CONTAINER_KEYS.includes(key)) this.#startContainer(this.#lastHeading);
    const container = this.#container;
    if (value === "" || key.endsWith("State")) container.section = key;
    if (key === "Name" && (this.#name === undefined || container.section !== "Volumes" || this.#subject.qos)) {
      this.#endObject();
      this.#name = value;
    } else if (key === "Namespace") Object.assign(this.#subject, { namespace: value, pod: this.#name });
    else if (key === "Roles") this.#subject.node = this.#name;
    else if (key === "Node") this.#subject.node = /^[\w.-]+/.exec(value)?.[0];
    else if (key === "QoS Class") this.#subject.qos = value;
    else if (key === "Reason") {
      container.isReadingItsEnd = value === "OOMKilled" && !container.isKilled;
      container.isKilled ||= value === "OOMKilled";
    } else if (key === "Finished" && container.isReadingItsEnd) container.facts.time = value;
    else if (key === "Restart Count") container.facts.restarts = Number.parseInt(value, 10) || 0;
    else if (key === "Environment" || key === "Mounts") Object.assign(container, { section: key, isWhole: true });
  }

  #addMemory(value: string): void {
    const { section, facts } = this.#container;
    if (section === "Limits") facts.limitBytes = bytesOf(value);
    if (section === "Requests") facts.requestBytes = bytesOf(value);
  }

  #addMessage(line: string): void {
    const [, ...nodes] = NODE_OF_EVENT.exec(line) ?? [];
    const pod = /\bpod\/([\w.-]+)/i.exec(line)?.[1];
    const own = { ...(pod && { pod, namespace: /^([a-z][a-z0-9-]*) +\d/.exec(line)?.[1] }), node: nodes.find(Boolean) };
    const kill = readMessage(line, own);
    if (kill) this.#ofSubject.push(kill);
  }

  #addOtherLine(line: string): void {
    const [, namespace, pod, reason, restarts] = POD_TABLE_ROW.exec(line) ?? [];
    const [, logNamespace, logPod, oldPod, oldNamespace] = EVICTION_LOG.exec(line) ?? [];
    if (reason === "OOMKilled")
      this.#kills.push({ killer: "kernel", reason, namespace, pod, restarts: restarts ? Number(restarts) : undefined });
    else if (reason ?? logPod ?? oldPod)
      this.#kills.push({
        killer: "kubelet",
        reason: "Evicted",
        namespace: namespace ?? logNamespace ?? oldNamespace,
        pod: pod ?? logPod ?? oldPod,
      });
    else if (BARE_REASON.test(line)) this.#kills.push({ killer: "kernel", reason: "OOMKilled" });
  }

  #startContainer(name?: string): void {
    const { name: container, isKilled, isWhole, facts } = this.#container;
    const hasNoLimit = isWhole && facts.limitBytes === undefined;
    if (isKilled) this.#ofSubject.push({ killer: "kernel", reason: "OOMKilled", container, ...facts, hasNoLimit });
    this.#container = { name, facts: {} };
  }

  #endObject(): void {
    this.#startContainer();
    const { node, namespace, pod, qos } = this.#subject;
    for (const kill of this.#ofSubject) {
      const isOfPod = kill.reason !== "SystemOOM" && kill.pod === undefined;
      this.#kills.push({ ...kill, node: kill.node ?? node, ...(isOfPod && { namespace, pod, qos }) });
    }
    [this.#subject, this.#ofSubject, this.#name] = [{}, [], undefined];
  }
}
