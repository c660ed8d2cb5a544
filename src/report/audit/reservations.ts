import type { AuditResult, ReservationGroup } from "../../analysis/audit/audit-result.ts";
import { sum } from "../../util/numbers.ts";
import { formatBytes } from "../../util/quantity.ts";
import { groupDigits } from "../text.ts";
import { count, type Format, firstOf, type Item, type Section, sentences } from "./outline.ts";

const MEANING =
  "A leak that reaches the pods' memory limit first ends in a kill among the pods. A leak that exhausts the whole node first also starves the kubelet. Only a trial shows whether the node then stays Ready.";
const BASIS =
  "The reserved memory is the Node's capacity, less its allocatable memory, its huge pages and the default hard eviction threshold of 100Mi. This check does not change the exit code.";

export function reservationsSection({ nodes, reservations }: AuditResult, format: Format): Section {
  const unknown = nodes.length - sum(reservations.map((group) => group.nodes.length));
  const items = firstOf(reservations, format.most(3, 50), "group", (group) => describeGroup(group, format));
  if (unknown > 0)
    items.push({
      text: `? ${count(unknown, "node")} not checked: the input has no Node with status.capacity and status.allocatable.`,
      tone: "inconclusive",
    });
  if (reservations.length > 0)
    items.push({ text: sentences(reservations.some(({ atRisk }) => atRisk > 0) && MEANING, BASIS), tone: "muted" });
  return { id: "reservations", title: "Predicted: would a leak exhaust the whole node?", items };
}

/** For the headline, which would otherwise hide this risk under a tick. */
export function describeNodesAtRisk({ reservations }: AuditResult): Item[] {
  const atRisk = sum(reservations.map((group) => group.atRisk));
  const text = `Warning: on ${count(atRisk, "node")}, a leak would exhaust the whole node before it reaches the pods' memory limit.`;
  return atRisk > 0 ? [{ text, tone: "inconclusive" }] : [];
}

function describeGroup(group: ReservationGroup, format: Format): Item {
  const { nodes, capacityBytes, reservedBytes, hugePageBytes, atRisk, unmeasured } = group;
  const tally = Object.entries({ "at risk": atRisk, unmeasured, protected: nodes.length - atRisk - unmeasured })
    .filter(([, amount]) => amount > 0)
    .map(([label, amount]) => `${groupDigits(amount)} ${label}`);
  const reserved = `${reservedBytes > 0 ? formatBytes(reservedBytes) : "nothing"} reserved`;
  const hugePages = hugePageBytes > 0 ? ` and ${formatBytes(hugePageBytes)} of huge pages` : "";
  return {
    text: `${count(nodes.length, "node")} of ${formatBytes(capacityBytes)} with ${reserved}${hugePages}: ${tally.join(", ")}`,
    tone: atRisk + unmeasured > 0 ? "inconclusive" : "strong",
    children: [
      { text: sentences(describeProtection(group), describeWorst(group, format), "To try a leak on that node:") },
      { text: format.quote(group.leakCommand), isVerbatim: true },
    ],
  };
}

function describeProtection({ protectedUpToBytes, hugePageBytes }: ReservationGroup): string {
  return protectedUpToBytes > 0
    ? `The reservation protects a node while at most ${formatBytes(protectedUpToBytes)} is used outside pods.`
    : `The reservation does not cover ${hugePageBytes > 0 ? "the huge pages and " : ""}the memory that the kernel keeps free, so the node runs out first however little is used outside pods.`;
}

function describeWorst({ worst, nodes, unmeasured }: ReservationGroup, { quote }: Format): string {
  const { node, systemBytes, systemBytesIsLowerBound } = worst;
  const collect = unmeasured > 0 && "To measure the memory outside pods, pass cAdvisor's metrics to --usage.";
  if (systemBytes === null) return sentences(collect, `Nothing measured ${quote(node)}.`);
  const subject = nodes.length > 1 ? `The worst node, ${quote(node)},` : quote(node);
  return sentences(
    collect,
    systemBytesIsLowerBound
      ? `${subject} uses at least ${formatBytes(systemBytes)} outside pods (ps does not show the kernel's own memory).`
      : `${subject} uses ${formatBytes(systemBytes)} outside pods.`,
  );
}
