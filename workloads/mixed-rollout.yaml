name: mixed-rollout
description: A running container keeps its old oom_score_adj when the formula changes, and then competes with new ones.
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
