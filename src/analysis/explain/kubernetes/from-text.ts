import { detach } from "../../../kernel/log/line-filter.ts";
import { checkEventCount } from "../../../kernel/log/parse-log.ts";
import { EVICTION_MANAGER } from "./eviction-log.ts";
import { LogReader } from "./from-log.ts";
import { MAY_BE_A_MESSAGE, underPressure } from "./messages.ts";
import { about, bytesOf, type ContainerFacts, type ReportedKill, type Subject, withLimits } from "./reported-kill.ts";

/** What `kubectl describe pod` has said so far of one container. */
interface DescribedContainer {
  /** The heading that the present lines stand under. */
  section?: string;
  isKilled?: boolean;
  isReadingItsEnd?: boolean;
  /** Its last part has been seen, so it has no resources that were not. */
  isWhole?: boolean;
  time?: string;
  facts: ContainerFacts;
}

/** A cheap test that skips most lines of a journal. */
const MAY_MATTER = new RegExp(
  `^\\W{0,40}(?:Namespace|Containers|State|Limits|Requests|QoS Class|Roles):|Evicted|OutOfmemory|${EVICTION_MANAGER.source}|${MAY_BE_A_MESSAGE.source}`,
  "m",
);
const KEY_AND_VALUE = /^([\w -]{1,64}):(?:\s+(.*))?$/;
const FIRST_CONTAINER_KEYS = [
  "Container ID",
  "Image",
  "Port",
  "Command",
  "Args",
  "State",
  "Last State",
  "Limits",
  "Requests",
];
const POD_TABLE_ROW =
  /^(?:([a-z0-9-]+) +)?(?:pod\/)?([a-z0-9][a-z0-9.-]*) +\d+\/\d+ +(?:Init:)?(OOMKilled|Evicted|OutOfmemory)(?: +(\d+))?/;
const EVENT_ROW = /\bWarning +OOMKilled +(?:pod\/([\w.-]+))?/;
const CONDITION_ROW = /^((?:Memory|Disk|PID)Pressure) +True /;
/** A status in YAML or JSON that is cut or damaged. Settings use these words too, so its neighbours must be a status's. */
const REASON_LINE = /^"?reason"?: *"?OOMKilled"?,?$/;
const STATUS_LINE = /^"?(?:terminated|exitCode|finishedAt|startedAt|containerID|message)"?:/;
/** A status on one line, as jsonpath and Go print it, or Docker's own. */
const INLINE_STATUS =
  /exitCode\W{1,4}\d[^{}]{0,400}?[\s,"]reason\\?"?: ?\\?"?OOMKilled\b|(?:^|[{,] ?)"OOMKilled": ?true|"terminated": ?\{[^{}]{0,400}"reason": ?"OOMKilled"/i;
/** YAML folds a long message over several lines. */
const FOLDED_MESSAGE = /^( {0,40})message: [^|\n].*(?:\n\1 {1,8}\S.*)+/gm;
const LONGEST_LINE = 4096;

/** Finds the kills in what kubectl prints and in logs. It goes by words and not by indentation, which pastes lose. */
export class TextReader {
  /** By all but their time, since a log may repeat one message for days. */
  readonly #kills = new Map<string, ReportedKill>();
  readonly #log = new LogReader();
  /** Of the object that is being described. Its class comes after its containers. */
  #subject: Subject = {};
  #name: string | undefined;
  #ofSubject: ReportedKill[] = [];
  #containers: ContainerFacts[] = [];
  #container: DescribedContainer = { facts: {} };
  #lastHeading: string | undefined;
  #mayBeInStatus = true;
  #wasRelevant = false;

  add(pasted: string): void {
    const block = pasted.replace(/[\t\u00a0]/g, " ").replace(FOLDED_MESSAGE, (lines) => lines.replace(/\n +/g, " "));
    const isRelevant = MAY_MATTER.test(block);
    // The last line of a skipped block may be the start of a status.
    const read = isRelevant || this.#wasRelevant ? block : block.slice(block.lastIndexOf("\n", block.length - 2) + 1);
    for (const line of read.split("\n")) this.#addLine(line.replace(/^[\s>|]+/, "").trimEnd());
    this.#wasRelevant = isRelevant;
  }

  end(): ReportedKill[] {
    this.#endObject();
    return [...this.#kills.values(), ...this.#log.end()];
  }

  #addLine(whole: string): void {
    if (whole === "" || whole.startsWith("```")) return;
    const line = whole.slice(0, LONGEST_LINE);
    const [, key, value = ""] = KEY_AND_VALUE.exec(line) ?? [];
    const messages = this.#log.read(whole);
    const { section, facts } = this.#container;
    const container = key === "Message" && section?.endsWith("State") ? facts.container : undefined;
    if (messages.length > 0)
      for (const kill of messages) this.#addOfSubject({ ...kill, container: kill.container ?? container });
    else if (key !== undefined && /^[A-Z]/.test(key)) this.#addField(key, detach(value));
    else if (key === "memory") this.#addMemory(value);
    else if (/OOMKilled|Evicted|OutOfmemory|Pressure/.test(line)) this.#addOtherLine(line);
    this.#lastHeading = key !== undefined && value === "" && /^[a-z0-9-]+$/.test(key) ? detach(key) : undefined;
    this.#mayBeInStatus = STATUS_LINE.test(line) || (this.#mayBeInStatus && key === undefined && !/[:{]$/.test(line));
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
      if (value === "Evicted" && this.#subject.pod) this.#addOfSubject({ killer: "kubelet", reason: value });
    } else if (key === "Finished" && container.isReadingItsEnd) container.time = value;
    else if (key === "Restart Count") container.facts.restarts = Number.parseInt(value, 10) || 0;
    else if (key === "Environment" || key === "Mounts") Object.assign(container, { section: key, isWhole: true });
  }

  #addMemory(value: string): void {
    const { section, facts } = this.#container;
    if (section === "Limits") facts.limitBytes = bytesOf(value);
    if (section === "Requests") facts.requestBytes = bytesOf(value);
  }

  #addOtherLine(line: string): void {
    const [, namespace, pod, reason, restarts] = POD_TABLE_ROW.exec(line) ?? [];
    const condition = CONDITION_ROW.exec(line)?.[1];
    const event = EVENT_ROW.exec(line);
    if (reason === "OOMKilled")
      this.#keep({ killer: "kernel", reason, namespace, pod, restarts: restarts ? Number(restarts) : undefined });
    else if (reason === "Evicted") this.#keep({ killer: "kubelet", reason, namespace, pod });
    else if (reason === "OutOfmemory") this.#keep({ reason, resource: "memory", namespace, pod });
    else if (condition) this.#addOfSubject(underPressure("NodePressure", [condition]));
    else if (event) this.#addOfSubject({ killer: "kernel", reason: "OOMKilled", pod: event[1] });
    else if ((this.#mayBeInStatus && REASON_LINE.test(line)) || INLINE_STATUS.test(line))
      this.#keep({ killer: "kernel", reason: "OOMKilled" });
  }

  #addOfSubject(kill: ReportedKill): void {
    if (this.#name === undefined && this.#containers.length === 0 && !this.#container.facts.container) this.#keep(kill);
    else this.#ofSubject.push(kill);
  }

  #keep(kill: ReportedKill): void {
    // A substring keeps its whole block in memory, and a copy does not.
    this.#kills.set(JSON.stringify({ ...kill, time: undefined }), structuredClone(kill));
    checkEventCount(this.#kills.size);
  }

  #startContainer(name?: string): void {
    const { isKilled, isWhole, time, facts } = this.#container;
    const known = { ...facts, hasNoLimit: isWhole && facts.limitBytes === undefined };
    if (facts.container) this.#containers.push(known);
    if (isKilled) this.#ofSubject.push({ killer: "kernel", reason: "OOMKilled", ...known, time });
    this.#container = { facts: { container: name } };
  }

  #endObject(): void {
    this.#startContainer();
    for (const kill of this.#ofSubject) {
      const isOwn = kill.pod === undefined || kill.pod === this.#subject.pod;
      this.#keep(withLimits(about(kill, this.#subject), isOwn ? this.#containers : []));
    }
    [this.#subject, this.#ofSubject, this.#containers, this.#name] = [{}, [], [], undefined];
  }
}
