name: besteffort-margin
description: A Burstable container's oom_score_adj of 999 is one unit below BestEffort. At 1.1Gi above its request, the Burstable container dies first.
source: https://github.com/kubernetes/kubernetes/issues/142230
node:
  memory: 1Ti
pods:
  - metadata: { name: best-effort }
    spec:
      containers:
        - name: app
  - metadata: { name: burstable }
    spec:
      containers:
        - name: app
          resources:
            requests: { memory: 100Mi }
usage:
  best-effort/app: 50Mi
  burstable/app: { memory: 100Mi, burstTo: 1.2Gi }
expect:
  victim: [best-effort/app]
