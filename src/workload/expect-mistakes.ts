import type { Diagnostics } from "../input/diagnostics.ts";
import type { Field } from "../input/field.ts";
import { isCritical } from "../kubernetes/pod.ts";
import type { NodePods } from "../manifests/node-pods.ts";
import { KnownIds } from "./known-ids.ts";
import type { StatedUsage } from "./read-usage.ts";
import { type Expectation, outsideId } from "./workload.ts";

export function checkExpectation(
  { survives = [], victim = [], order = [], evicted = [] }: Expectation,
  document: Field,
  { pods, containerIds, unreadable }: NodePods,
  stated: ReadonlyMap<string, StatedUsage>,
  diagnostics: Diagnostics,
): void {
  const expect = document.at("expect");
  // Names are taken as written, so that a process with a wrong size is still known.
  const namesIn = (mapping: Field): string[] => mapping.entries().map(([name]) => name);
  const processIds = [...stated].flatMap(([id, { field, usage }]) => {
    const names = [...namesIn(field.at("processes")), ...(usage?.processes.flatMap(({ name }) => name ?? []) ?? [])];
    return names.map((name) => `${id}/${name}`);
  });
  const outsideIds = namesIn(document.at("outside")).map(outsideId);
  const sort = processIds.length + outsideIds.length > 0 ? "running container or named process" : "running container";
  const candidates = new KnownIds([...containerIds, ...processIds, ...outsideIds], sort, unreadable);
  for (const [list, ids] of Object.entries({ survives, victim, order })) {
    for (const [index, id] of ids.entries()) candidates.check(id, expect.at(list, index), diagnostics);
  }

  const survivors = new Set(survives);
  for (const [list, ids] of Object.entries({ victim, order: order.slice(0, 1) })) {
    for (const [index, id] of ids.entries()) {
      const survivor = [id, id.split("/", 2).join("/")].find((one) => survivors.has(one));
      if (survivor) diagnostics.refuse(expect.at(list, index), `${survivor} is also expected to survive`);
    }
  }

  const podsByName = new Map(pods.map(({ pod }) => [pod.name, pod]));
  const podNames = new KnownIds(podsByName.keys(), "pod", unreadable);
  const seen = new Set<string>();
  for (const [index, name] of evicted.entries()) {
    const field = expect.at("evicted", index);
    const pod = podsByName.get(name);
    podNames.check(name, field, diagnostics);
    if (pod && isCritical(pod)) diagnostics.refuse(field, `${name} is a critical pod, which the kubelet never evicts`);
    if (seen.has(name)) diagnostics.refuse(field, `${name} can be evicted only once`);
    seen.add(name);
  }
}
