name: own-limit-single-process
description: With no group kill, a container at its own limit dies only if the victim is its process 1.
source: https://github.com/kubernetes/kubernetes/issues/124253
node:
  memory: 16Gi
  groupKill: false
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
  - metadata: { name: forking }
    spec:
      containers:
        - name: app
          resources:
            requests: { memory: 128Mi }
            limits: { memory: 256Mi }
usage:
  guaranteed/app: { memory: 64Mi, burstTo: 400Mi }
  burstable/app: { memory: 64Mi, burstTo: 400Mi }
  forking/app:
    processes:
      supervisor: 16Mi
      worker: { memory: 64Mi, burstTo: 400Mi }
expect:
  order: [guaranteed/app, burstable/app, forking/app/worker]
  survives: [forking/app/supervisor]
