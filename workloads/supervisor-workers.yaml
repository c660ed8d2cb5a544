name: supervisor-workers
description: Modelled on Ray's raylet dying before its workers. All processes of a container share one oom_score_adj, so no formula helps.
source: https://github.com/ray-project/ray/pull/24623
# Reported: the raylet held about 30% of the node. Every other figure is chosen.
node:
  memory: 16Gi
  groupKill: false
pods:
  - metadata: { name: ray }
    spec:
      containers:
        - name: node
          resources:
            requests: { memory: 8Gi }
usage:
  ray/node:
    processes:
      raylet: 4.8Gi
      # Ray's own fix is to raise the workers' oom_score_adj. Add `score: 1000` here to try it.
      worker: { memory: 100Mi, burstTo: 200Mi, count: 6 }
expect:
  victim: [ray/node/worker]
