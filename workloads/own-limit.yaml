name: own-limit
description: A container that outgrows its own limit loses all its processes and exits with 137, whatever its QoS class and however much memory the node has free.
source: https://github.com/kubernetes/kubernetes/pull/117793
node:
  memory: 16Gi
domain: container
pods:
  - metadata: { name: guaranteed }
    spec:
      containers:
        - name: app
          resources:
            requests: { memory: 256Mi, cpu: 1 }
            limits: { memory: 256Mi, cpu: 1 }
  - metadata: { name: burstable }
    spec:
      containers:
        - name: app
          resources:
            requests: { memory: 128Mi }
            limits: { memory: 256Mi }
usage:
  guaranteed/app:
    processes:
      supervisor: 16Mi
      worker: { memory: 64Mi, burstTo: 400Mi }
  burstable/app:
    processes:
      supervisor: 16Mi
      worker: { memory: 64Mi, burstTo: 400Mi }
expect:
  order: [guaranteed/app/worker, burstable/app/worker]
