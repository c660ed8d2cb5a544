name: orchestrator-executor
description: An orchestrator stays within its request, while an executor grows to three times its request in twelve worker processes.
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
  # Three times its request in all, yet each worker is smaller than the orchestrator.
  job/executor: { memory: 480Mi, burstTo: 1536Mi, processes: 12 }
expect:
  survives: [job/orchestrator]
  victim: [job/executor]
