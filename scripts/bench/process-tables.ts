import { createHash } from "node:crypto";
import { writeFile } from "node:fs/promises";

const PODS_PER_NODE = 50;
const PROCESSES_PER_NODE = 2000;

const idOf = (node: number, pod: number): string => createHash("sha256").update(`${node}/${pod}`).digest("hex");
const requestGibOf = (pod: number): number => 1 + (pod % 7);

/** Writes a dump of 256Gi nodes, and one file with the process tables of all of them. */
export async function writeTables(
  dump: string,
  tables: string,
  nodeCount: number,
  form: "ps" | "collect",
): Promise<void> {
  const nodes = Array.from({ length: nodeCount }, (_, node) => node);
  const items = nodes.flatMap((node) => [
    { kind: "Node", metadata: { name: `node-${node}` }, status: { capacity: { memory: "256Gi", cpu: "32" } } },
    ...Array.from({ length: PODS_PER_NODE }, (_, pod) => ({
      kind: "Pod",
      metadata: {
        name: `app${pod}-${node}`,
        namespace: `team-${pod % 5}`,
        uid: `${node}-${pod}`,
        ownerReferences: [{ kind: "StatefulSet", name: `app${pod}` }],
      },
      spec: {
        nodeName: `node-${node}`,
        priority: pod % 10 === 0 ? 100 : 0,
        containers: [{ name: "app", resources: { requests: { memory: `${requestGibOf(pod)}Gi` } } }],
      },
      status: {
        phase: "Running",
        containerStatuses: [{ name: "app", containerID: `containerd://${idOf(node, pod)}`, state: { running: {} } }],
      },
    })),
  ]);
  await writeFile(dump, JSON.stringify({ kind: "List", items }));
  function* lines(): Generator<string> {
    for (const node of nodes) {
      const cgroups = Array.from(
        { length: PODS_PER_NODE },
        (_, pod) =>
          `0::/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod${node}_${pod}.slice/cri-containerd-${idOf(node, pod)}.scope`,
      );
      const rows = Array.from({ length: PROCESSES_PER_NODE }, (_, index) => {
        const [pid, pod, rss] = [index + 1, index % PODS_PER_NODE, 2000 + ((index * 7919 + node) % 90_000)];
        const [adj, cgroup = ""] =
          index < 100 ? [0, "0::/system.slice"] : [1000 - Math.floor((1000 * requestGibOf(pod)) / 256), cgroups[pod]];
        const score = Math.floor(((1000 + adj) * 2) / 3);
        return form === "ps"
          ? `${pid} ${rss} ${adj} ${cgroup.padEnd(250)} worker\n`
          : `${pid} ${pid} ${rss} ${rss} 0 200 ${adj} ${score} ${cgroup} worker\n`;
      }).join("");
      yield form === "ps"
        ? `PID RSS OOMADJ CGROUP COMMAND\n${rows}`
        : `oomlab-table begin node-${node}\nPID NSPID RSS ANON SWAP PTE OOMADJ OOM CGROUP COMMAND\n${rows}oomlab-table end ${PROCESSES_PER_NODE}\n`;
    }
  }
  await writeFile(tables, lines());
}
