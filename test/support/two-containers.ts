import { container, pod } from "./workloads.ts";

export const node = { memory: "2Gi" };
export const pair = {
  node,
  pods: [pod("job", [container("calm", "100Mi", "100Mi"), container("greedy", "20Mi", "1Gi")])],
  usage: { "job/calm": "50Mi", "job/greedy": { memory: "120Mi", processes: 2 } },
};
