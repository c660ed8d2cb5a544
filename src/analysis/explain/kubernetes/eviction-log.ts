import { detach } from "../../../kernel/log/line-filter.ts";
import { checkEventCount } from "../../../kernel/log/parse-log.ts";
import type { ReportedKill, Subject } from "./reported-kill.ts";

export const EVICTION_MANAGER = /[Ee]viction manager: /;

/** What the eviction manager logs in one round, in this order. A round evicts at most one pod. */
const STEPS = [
  /attempting to reclaim/,
  /must evict pod/,
  /pods ranked for eviction/,
  /evicted successfully|failed to evict|able to reduce|unable to evict any|no pods are active/,
];
const [RANKED, ENDED] = [2, 3];
const CLEAN_UP = /evicted, waiting for pod|successfully cleaned up/;
const RESOURCE = /resourceName"?[=:] ?"?([\w-]+)|to reclaim ([\w-]+)/;
const NAME = "[a-z0-9][a-z0-9.-]{0,252}";
/** As klog writes a pod in text, in JSON, and before 1.21. */
const POD = new RegExp(
  `(?<=[\\s"[,=])(?:(${NAME})/(${NAME})(?=["\\], ]|$)|(${NAME})_(${NAME})\\()|"name": ?"(${NAME})", ?"namespace": ?"(${NAME})"`,
  "g",
);

type Round = Pick<ReportedKill, "resource" | "ranking">;

/** Reads one kubelet's eviction manager. An export may be newest first, so each eviction keeps the lines on both sides. */
export class EvictionLog {
  readonly #evictions: { kill: ReportedKill; before: Round; after: Round }[] = [];
  readonly #others = new Map<string, ReportedKill>();
  /** The facts logged since the last round ended. A later line replaces an earlier one. */
  #before: Round = {};
  /** The same facts for a log that is newest first, where they belong to the round before. The earliest line is kept. */
  #after: Round = {};
  #lastStep: number | undefined;
  #forwardVotes = 0;

  /** `message` starts with "Eviction manager". */
  add(message: string, subject: Subject): void {
    if (CLEAN_UP.test(message)) {
      for (const pod of podsIn(message)) this.#others.set(pod, evictionOf(pod, subject));
      return;
    }
    const step = STEPS.findIndex((pattern) => pattern.test(message));
    if (step < 0) return;
    const distance = step - (this.#lastStep ?? step);
    if (Math.abs(distance) === 1) this.#forwardVotes += distance;
    this.#lastStep = step;
    if (step === ENDED) this.#endRound(message, subject);
    else if (step === RANKED) {
      this.#before.ranking = podsIn(message);
      this.#after.ranking ??= this.#before.ranking;
      // A paste may end before the eviction.
      const resource = this.#forwardVotes < 0 ? undefined : this.#before.resource;
      this.#others.set(`${resource}`, { reason: "EvictionThresholdMet", ...subject, ...this.#before, resource });
    } else {
      const resource = RESOURCE.exec(detach(message))?.slice(1).find(Boolean);
      this.#before.resource = resource;
      this.#after.resource ??= resource;
      this.#others.set(`${resource}`, { reason: "EvictionThresholdMet", ...subject, resource });
    }
  }

  end(): ReportedKill[] {
    const evictions = this.#evictions.map(({ kill, before, after }) => {
      const round = this.#forwardVotes < 0 ? after : before;
      // An eviction at a storage limit has no round of its own.
      return round.ranking?.includes(`${kill.namespace}/${kill.pod}`) === false ? kill : { ...kill, ...round };
    });
    const evicted = new Set(evictions.map(({ resource }) => resource));
    const others = [...this.#others.values()].filter(
      ({ killer, resource }) => killer ?? !(resource ? evicted.has(resource) : evicted.size > 0),
    );
    return [...others, ...evictions];
  }

  #endRound(message: string, subject: Subject): void {
    const before = this.#before;
    [this.#before, this.#after] = [{}, {}];
    const [pod] = /evicted successfully|failed to evict/.test(message) ? podsIn(message) : [];
    if (!pod) return;
    const kill = { ...evictionOf(pod, subject), isCertain: !message.includes("failed to evict") };
    checkEventCount(this.#evictions.push({ kill, before, after: this.#after }));
  }
}

function evictionOf(name: string, subject: Subject): ReportedKill {
  const [namespace, pod] = name.split("/");
  return { killer: "kubelet", reason: "Evicted", ...subject, namespace, pod };
}

/** Each as NAMESPACE/POD. An export's own fields may follow the pods, so only the pods' field is read. */
function podsIn(message: string): string[] {
  const field = /\bpods?"?[=:] ?(?:"?\[[^\]]*|\{[^}]*|"[^"]*")/.exec(message)?.[0] ?? message.split('"', 1)[0] ?? "";
  return [...detach(field).matchAll(POD)].map(
    ([, namespace, pod, oldPod, oldNamespace, jsonPod, jsonNamespace]) =>
      `${namespace ?? oldNamespace ?? jsonNamespace}/${pod ?? oldPod ?? jsonPod}`,
  );
}
