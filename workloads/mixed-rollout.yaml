name: mixed-rollout
description: When the formula changes, a running container keeps its old oom_score_adj. The kernel then compares it with containers that have the new values.
node:
  memory: 1Ti
pods:
  - metadata: { name: old }
    spec:
      containers:
        - name: app
          resources:
            requests: { memory: 500Mi }
  - metadata: { name: new }
    spec:
      containers:
        - name: app
          resources:
            requests: { memory: 500Mi }
formulas:
  old: legacy
usage:
  old/app: 400Mi
  new/app: { memory: 400Mi, burstTo: 1800Mi }
