import { isDeepStrictEqual } from "node:util";
import type { Diagnostics } from "../input/diagnostics.ts";
import { type Field, valueAt } from "../input/field.ts";
import { groupBy } from "../util/group-by.ts";
import { sum } from "../util/numbers.ts";
import { listSome } from "../util/spelling.ts";
import type { ManifestObject } from "./manifest-objects.ts";

/** A Pod never goes back to an earlier phase. */
const PHASE_ORDER: Record<string, number> = { Pending: 1, Running: 2, Unknown: 2, Succeeded: 3, Failed: 3 };

/**
 * Keeps the latest copy of each object that was saved more than once. If the copies differ in their settings and none
 * is known to be later, one may have been edited. All copies are then kept, like any repeated object.
 */
export function withoutCopies(objects: readonly ManifestObject[]): ManifestObject[] {
  return withoutOutdated(objects, uidOf, (copies) => {
    const latest = [versionOf, phaseOf, restartsOf].reduce(keepHighest, copies);
    // The longest copy has the fields that some commands leave out, such as managedFields.
    const [fullest] = keepHighest(latest, (field) => JSON.stringify(field.value).length);
    // A Pod gets its node after it is created, so a Pending copy does not contradict a later copy.
    const rivals = keepHighest(copies, versionOf).filter(
      ({ field }) => field.at("status", "phase").value !== "Pending",
    );
    return fullest && rivals.every((one) => isDeepStrictEqual(settingsOf(one), settingsOf(fullest)))
      ? [fullest]
      : copies;
  });
}

/**
 * A cluster has one object of each name at a time, so the later of two was created after the earlier was deleted.
 * `clusterOf` must differ for objects that may come from different clusters.
 */
export function withoutReplaced(
  objects: readonly ManifestObject[],
  clusterOf: (object: ManifestObject) => unknown,
  diagnostics: Diagnostics,
): ManifestObject[] {
  const names: string[] = [];
  const kept = withoutOutdated(objects, clusterOf, (namesakes) => {
    const latest = [creationOf, versionOf].reduce(keepHighest, namesakes);
    const uids = new Set(latest.map(uidOf));
    const current = namesakes.filter((one) => uids.has(uidOf(one)));
    if (current.length < namesakes.length) names.push(nameOf(namesakes[0]));
    return current;
  });
  if (names.length > 0)
    diagnostics.note(
      `warning: the dump has an old and a new object of the same name, and only the new one is read: ${listSome(names)}`,
    );
  return kept;
}

/** Only an object from a cluster has a uid. An object without one is always kept. */
function withoutOutdated(
  objects: readonly ManifestObject[],
  keyOf: (object: ManifestObject) => unknown,
  choose: (alike: ManifestObject[] & { 0: ManifestObject }) => ManifestObject[],
): ManifestObject[] {
  const outdated = new Set<ManifestObject>();
  for (const alike of groupBy(objects.filter(uidOf), (object) => `${nameOf(object)} ${keyOf(object)}`).values()) {
    if (alike.length === 1) continue;
    for (const object of alike) outdated.add(object);
    for (const object of choose(alike)) outdated.delete(object);
  }
  return objects.filter((object) => !outdated.has(object));
}

/** If one of the objects lacks the value, the objects cannot be compared by it, and all are kept. */
function keepHighest(objects: ManifestObject[], figureOf: (field: Field) => number): ManifestObject[] {
  const figures = objects.map(({ field }) => figureOf(field));
  const highest = figures.reduce((a, b) => Math.max(a, b));
  return Number.isNaN(highest) ? objects : objects.filter((_, index) => figures[index] === highest);
}

function uidOf({ field }: ManifestObject): unknown {
  return valueAt(field.value, ["metadata", "uid"]);
}

function nameOf({ kind, field }: ManifestObject): string {
  const parts = ["namespace", "name"].map((key) => valueAt(field.value, ["metadata", key]));
  return `${kind} ${parts.filter(Boolean).join("/")}`;
}

function versionOf(object: Field): number {
  return Number(object.at("metadata", "resourceVersion").value || Number.NaN);
}

function creationOf(object: Field): number {
  return Date.parse(String(object.at("metadata", "creationTimestamp").value));
}

function phaseOf(object: Field): number {
  return PHASE_ORDER[String(object.at("status", "phase").value)] ?? 0;
}

function restartsOf(object: Field): number {
  const statuses = object.at("status", "containerStatuses").items();
  return sum(statuses.map((status) => Number(status.at("restartCount").value ?? 0)));
}

function settingsOf({ kind, field }: ManifestObject): unknown[] {
  const spec = field.at("spec");
  if (kind !== "Pod") return [spec.value, field.at("value").value, field.at("status", "capacity").value];
  const containers = ["initContainers", "containers"].flatMap((list) => spec.at(list).items());
  return [
    ...["nodeName", "priority", "priorityClassName", "resources"].map((key) => spec.at(key).value ?? undefined),
    ...containers.map((one) => [one.at("name").value, one.at("resources").value ?? {}]),
  ];
}
