import type { AuditResult, ReservationGroup } from "../../analysis/audit/audit-result.ts";
import { sum } from "../../util/numbers.ts";
import { formatBytes } from "../../util/quantity.ts";
import { type Item, quote, type Section, sentences, type Text, words } from "../document/document.ts";
import { count, firstOf, type Most, tally } from "./outline.ts";

const MEANING =
  "At risk means that a leak would exhaust the whole node before it reaches the pods' memory limit, and so starve the kubelet. Only a trial shows whether the node then stays Ready.";
const HOW_TO_MEASURE = `To measure the memory outside pods, give --usage all of cAdvisor's metrics, including the series with id="/".`;
const BASIS =
  "The reservation is the Node's capacity, less its allocatable memory, its huge pages and the default hard eviction threshold of 100Mi. This check does not change the exit code.";

export function reservationsSection({ nodes, reservations }: AuditResult, most: Most): Section {
  const unknown = nodes.length - sum(reservations.map((group) => group.nodes.length));
  const list = firstOf(reservations, most(3, 50), "group", describeGroup);
  if (unknown > 0)
    list.push({
      text: `? ${count(unknown, "node")} not checked: the input has no Node with status.capacity and status.allocatable.`,
      tone: "inconclusive",
    });
  const notes = sentences(
    reservations.some(({ atRisk }) => atRisk > 0) && MEANING,
    reservations.some(({ unmeasured }) => unmeasured > 0) && HOW_TO_MEASURE,
    BASIS,
  );
  return {
    id: "reservations",
    heading: "Predicted: would a leak exhaust the whole node?",
    blocks: [{ list }, reservations.length > 0 && { paragraph: notes, tone: "muted" }],
  };
}

/** For the headline, where a tick would otherwise hide this risk. */
export function describeNodesAtRisk({ reservations }: AuditResult): Item[] {
  const atRisk = sum(reservations.map((group) => group.atRisk));
  const text = `Warning: on ${count(atRisk, "node")}, a leak would exhaust the whole node before it reaches the pods' memory limit.`;
  return atRisk > 0 ? [{ text, tone: "inconclusive" }] : [];
}

function describeGroup(group: ReservationGroup): Item {
  const { nodes, capacityBytes, reservedBytes, hugePageBytes, atRisk, unmeasured, leakCommand } = group;
  const states = tally({
    "at risk": atRisk,
    "not checked, since the memory outside pods was not measured": unmeasured,
    protected: nodes.length - atRisk - unmeasured,
  });
  const reserved = `${reservedBytes > 0 ? formatBytes(reservedBytes) : "nothing"} reserved`;
  const hugePages = hugePageBytes > 0 ? ` and ${formatBytes(hugePageBytes)} of huge pages` : "";
  return {
    text: `${count(nodes.length, "node")} of ${formatBytes(capacityBytes)} with ${reserved}${hugePages}: ${states}`,
    tone: atRisk + unmeasured > 0 ? "inconclusive" : "strong",
    children: [
      { text: sentences(describeProtection(group), describeWorst(group)) },
      { text: quote(leakCommand), isVerbatim: true },
    ],
  };
}

function describeProtection({ protectedUpToBytes, hugePageBytes }: ReservationGroup): string {
  return protectedUpToBytes > 0
    ? `A node with this reservation is at risk if it uses more than ${formatBytes(protectedUpToBytes)} outside pods.`
    : `This reservation does not cover ${hugePageBytes > 0 ? "the huge pages and " : ""}the memory that the kernel keeps free, so the node always runs out first.`;
}

function describeWorst({ worst: { node, systemBytes, systemBytesIsLowerBound }, nodes }: ReservationGroup): Text {
  if (systemBytes === null)
    return words`To try a leak on a local VM with the settings of ${quote(node)}, run this with your own --system-memory:`;
  const subject = nodes.length > 1 ? words`The worst node, ${quote(node)},` : words`Node ${quote(node)}`;
  const usage = systemBytesIsLowerBound
    ? `at least ${formatBytes(systemBytes)} outside pods (ps does not show the kernel's own memory)`
    : `${formatBytes(systemBytes)} outside pods`;
  return words`${subject} uses ${usage}. To try a leak on a local VM with its settings:`;
}
