// Whether a leak in a pod would exhaust the whole node before it reaches the pods' memory limit.

import { protectedUpToBytes, runsOutFirst } from "../../model/reservation.ts";
import { lowest } from "../../util/numbers.ts";
import { MiB } from "../../util/quantity.ts";
import type { AuditedNode, ReservationGroup } from "./audit-result.ts";
import { leakCommand } from "./commands.ts";

type NodeMemory = Pick<
  AuditedNode,
  "capacityBytes" | "reservedBytes" | "hugePageBytes" | "systemBytes" | "systemBytesIsLowerBound"
>;
type KnownNode = AuditedNode & { capacityBytes: number; reservedBytes: number };

/** Machines of one type differ by a few Mi, which the firmware and the kernel keep for themselves. */
const ROUNDING = { share: 0.005, leastBytes: MiB };

/** A lower bound can show that the node runs out first, but never that the pods' limit does. */
export function findWhatRunsOutFirst(node: NodeMemory): AuditedNode["runsOutFirst"] {
  const { capacityBytes, reservedBytes, hugePageBytes, systemBytes, systemBytesIsLowerBound } = node;
  if (capacityBytes === null || reservedBytes === null) return null;
  // The kubelet does not take huge pages off the pods' limit, so they use up the reservation as a daemon does.
  const first = runsOutFirst({ capacityBytes, reservedBytes }, hugePageBytes + (systemBytes ?? 0));
  return first === "pods" && (systemBytes === null || systemBytesIsLowerBound) ? null : first;
}

/** Groups with nodes at risk come first, and then those with unmeasured nodes. */
export function groupReservations(nodes: readonly AuditedNode[], manifests: readonly string[]): ReservationGroup[] {
  const groups: [KnownNode, ...KnownNode[]][] = [];
  for (const node of nodes.filter(isKnown)) {
    const group = groups.find(([first]) => haveEqualSettings(first, node));
    if (group) group.push(node);
    else groups.push([node]);
  }
  return groups
    .map((group) => describeGroup(group, manifests))
    .sort((a, b) => b.atRisk - a.atRisk || b.unmeasured - a.unmeasured || b.nodes.length - a.nodes.length);
}

function isKnown(node: AuditedNode): node is KnownNode {
  return node.capacityBytes !== null && node.reservedBytes !== null;
}

function haveEqualSettings(a: KnownNode, b: KnownNode): boolean {
  return (["capacityBytes", "reservedBytes", "hugePageBytes"] as const).every(
    (field) => Math.abs(a[field] - b[field]) <= Math.max(ROUNDING.leastBytes, ROUNDING.share * a[field]),
  );
}

function describeGroup(group: [KnownNode, ...KnownNode[]], manifests: readonly string[]): ReservationGroup {
  const protectionOf = (node: KnownNode): number => protectedUpToBytes(node) - node.hugePageBytes;
  const excessOf = (node: KnownNode): number => (node.systemBytes ?? 0) - protectionOf(node);
  const worst = group.reduce((a, b) => (excessOf(b) > excessOf(a) ? b : a));
  const { name, capacityBytes, reservedBytes, hugePageBytes, systemBytes, systemBytesIsLowerBound } = worst;
  return {
    nodes: group.map((node) => node.name),
    capacityBytes,
    reservedBytes,
    hugePageBytes,
    protectedUpToBytes: lowest(group.map(protectionOf)),
    atRisk: group.filter((node) => node.runsOutFirst === "node").length,
    unmeasured: group.filter((node) => node.runsOutFirst === null).length,
    worst: { node: name, systemBytes, systemBytesIsLowerBound },
    leakCommand: leakCommand({ node: name, capacityBytes, reservedBytes, hugePageBytes, systemBytes }, manifests),
  };
}
