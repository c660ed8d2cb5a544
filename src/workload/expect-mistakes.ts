import type { Diagnostics } from "../input/diagnostics.ts";
import type { Field } from "../input/field.ts";
import { isCritical } from "../kubernetes/pod.ts";
import type { NodePods } from "../manifests/node-pods.ts";
import { outsideId } from "../model/kill.ts";
import { KnownIds } from "./known-ids.ts";
import { listContainersByOwner, listPodsByOwner } from "./owner-names.ts";
import type { StatedUsage } from "./read-usage.ts";
import type { Expectation } from "./workload.ts";

/**
 * Checks `expect`. Returns the ids that each OWNER/CONTAINER matches, and the matches of each other owner's name in
 * `expect`.
 */
export function checkExpectation(
  { survives = [], victim = [], order = [], evicted = [] }: Expectation,
  document: Field,
  { pods, containerIds, unreadable }: NodePods,
  stated: ReadonlyMap<string, StatedUsage>,
  diagnostics: Diagnostics,
): Map<string, string[]> {
  const expect = document.at("expect");
  // Names are taken as written, so that a process with a wrong size is still known.
  const namesIn = (mapping: Field): string[] => mapping.entries().map(([name]) => name);
  const processIds = [...stated].flatMap(([id, { field, usage }]) => {
    const names = [...namesIn(field.at("processes")), ...(usage?.processes.flatMap(({ name }) => name ?? []) ?? [])];
    return names.map((name) => `${id}/${name}`);
  });
  const outsideIds = namesIn(document.at("outside")).map(outsideId);
  const sort = processIds.length + outsideIds.length > 0 ? "running container or named process" : "running container";
  const [podsByOwner, containersByOwner] = [listPodsByOwner(pods), listContainersByOwner(pods)];
  const knownProcesses = new Set(processIds);
  const owned = new Map(containersByOwner);
  for (const id of [...survives, ...victim, ...order]) {
    const [owner, container, process] = id.split("/");
    const containers = containersByOwner.get(`${owner}/${container}`) ?? [];
    const ids =
      process === undefined
        ? containers
        : containers.map((one) => `${one}/${process}`).filter((one) => knownProcesses.has(one));
    if (ids.length > 0) owned.set(id, ids);
  }
  for (const name of evicted) {
    const own = podsByOwner.get(name);
    if (own)
      owned.set(
        name,
        own.map(({ pod }) => pod.name),
      );
  }
  const resolve = (id: string): string[] => owned.get(id) ?? [id];
  const ofOwners = [...owned.keys()].filter((id) => id.includes("/"));
  const candidates = new KnownIds([...containerIds, ...processIds, ...outsideIds, ...ofOwners], sort, unreadable);
  for (const [list, ids] of Object.entries({ survives, victim, order })) {
    for (const [index, id] of ids.entries()) candidates.check(id, expect.at(list, index), diagnostics);
  }

  const survivors = new Set(survives.flatMap(resolve));
  for (const [list, ids] of Object.entries({ victim, order: order.slice(0, 1) })) {
    for (const [index, id] of ids.entries()) {
      const [survivor, ...others] = resolve(id).map((one) =>
        [one, one.split("/", 2).join("/")].find((name) => survivors.has(name)),
      );
      if (survivor && others.every(Boolean))
        diagnostics.refuse(expect.at(list, index), `${survivor} is also expected to survive`);
    }
  }

  const podsByName = new Map(pods.map(({ pod }) => [pod.name, pod]));
  const podNames = new KnownIds([...podsByName.keys(), ...podsByOwner.keys()], "pod", unreadable);
  for (const [index, name] of evicted.entries()) {
    const field = expect.at("evicted", index);
    const pod = podsByName.get(resolve(name)[0] ?? name);
    const { length } = resolve(name);
    podNames.check(name, field, diagnostics);
    if (pod && isCritical(pod)) diagnostics.refuse(field, `${name} is a critical pod, which the kubelet never evicts`);
    if (evicted.slice(0, index).filter((one) => one === name).length >= length)
      diagnostics.refuse(field, `${name} can be evicted only ${length > 1 ? `${length} times` : "once"}`);
  }
  return owned;
}
