name: guaranteed-not-exempt
description: An oom_score_adj of -997 only puts a container last in the kill order. The container still dies when nothing else is left.
node:
  memory: 16Gi
pods:
  - metadata: { name: batch }
    spec:
      containers:
        - name: app
          resources:
            requests: { memory: 64Mi }
  - metadata: { name: database }
    spec:
      containers:
        - name: app
          resources:
            requests: { memory: 1Gi, cpu: 1 }
            limits: { memory: 1Gi, cpu: 1 }
usage:
  batch/app: 32Mi
  database/app: 800Mi
expect:
  order: [batch/app, database/app]
