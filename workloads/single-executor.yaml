name: single-executor
description: The control for orchestrator-executor. The executor uses the same memory, but in one process.
source: https://github.com/kubernetes/kubernetes/issues/142230
node:
  memory: 1Ti
pods:
  - metadata:
      name: job
    spec:
      containers:
        - name: orchestrator
          resources:
            requests: { memory: 500Mi }
            limits: { memory: 500Mi }
        - name: executor
          resources:
            requests: { memory: 500Mi }
            limits: { memory: 32Gi }
usage:
  job/orchestrator: 200Mi
  job/executor: { memory: 480Mi, burstTo: 1536Mi }
expect:
  survives: [job/orchestrator]
  victim: [job/executor]
