import { Readable } from "node:stream";
import { LARGEST_FILE_BYTES } from "../../../input/text-file.ts";
import { checkEventCount } from "../../../kernel/log/parse-log.ts";
import { readManifests } from "../../../manifests/manifest-files.ts";
import { InputError } from "../../../util/errors.ts";
import { groupBy } from "../../../util/group-by.ts";
import { readObject } from "./from-objects.ts";
import { TextReader } from "./from-text.ts";
import type { ReportedKill } from "./reported-kill.ts";

const HAS_OBJECTS = /(?:^|[{,])[ \t-]{0,80}"?(?:apiVersion|kind|involvedObject|containerStatuses)"?\s*:/m;

/** Gathers what Kubernetes says of kills, from text that goes by once. */
export class KubernetesEvidence {
  readonly #text = new TextReader();
  /** Only of what starts as JSON or YAML objects do, so that a journal is never held. */
  #blocks: string[] | undefined = [];
  #length = 0;

  add(block: string): void {
    this.#text.add(block);
    const isAtStart = this.#length === 0;
    this.#length += block.length;
    if (this.#length > LARGEST_FILE_BYTES || (isAtStart && !HAS_OBJECTS.test(block))) this.#blocks = undefined;
    this.#blocks?.push(block);
  }

  async end(): Promise<ReportedKill[]> {
    const inObjects = await this.#readObjects();
    const kills = inObjects.length > 0 ? inObjects : this.#text.end();
    // A pod's status and its Event tell of one eviction, and an Event is repeated.
    const alike = groupBy(kills, ({ reason, pod, container, process, containers, node }) =>
      JSON.stringify([reason, pod ?? node, container, process, pod ? undefined : containers]),
    );
    const distinct = [...alike.values()].flatMap((all) => {
      const namespaces = groupBy(
        all.filter(({ namespace }) => namespace),
        ({ namespace }) => namespace,
      );
      return namespaces.size > 1 ? [...namespaces.values()].map(merge) : [merge(all)];
    });
    checkEventCount(distinct.length);
    return distinct;
  }

  /** A paste that is no valid document is still read as text. */
  async #readObjects(): Promise<ReportedKill[]> {
    try {
      return (await readManifests({ name: "", chunks: Readable.from(this.#blocks ?? []) }, () => {})).flatMap(
        readObject,
      );
    } catch (error) {
      if (error instanceof InputError) return [];
      throw error;
    }
  }
}

/** It also leaves out what is unknown. */
function merge(alike: readonly ReportedKill[]): ReportedKill {
  return Object.fromEntries(alike.flatMap(Object.entries).filter(([, value]) => value !== undefined)) as ReportedKill;
}
