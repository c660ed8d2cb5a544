name: orchestrator-live-leak
description: An orchestrator stays within its request, while its executor adds workers faster than the kubelet can evict.
source: https://github.com/kubernetes/kubernetes/issues/142230
pressure: live
node:
  memory: 1Ti
  kubelet:
    kubeReserved: { memory: 16Gi }
# They are two pods, so that an eviction of the executor would spare the orchestrator.
pods:
  - metadata: { name: orchestrator }
    spec:
      containers:
        - name: app
          resources:
            requests: { memory: 500Mi }
            limits: { memory: 500Mi }
  - metadata: { name: executor }
    spec:
      containers:
        - name: app
          resources:
            requests: { memory: 500Mi }
usage:
  orchestrator/app: 200Mi
  executor/app: { memory: 1536Mi, processes: 12, leakRate: 1Gi }
expect:
  survives: [orchestrator/app]
