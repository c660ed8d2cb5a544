name: three-classes
description: One pod of each QoS class on a small node, and the order in which they die.
node:
  memory: 4005528Ki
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
            requests: { memory: 128Mi }
            limits: { memory: 256Mi }
  - metadata: { name: guaranteed }
    spec:
      containers:
        - name: app
          resources:
            requests: { memory: 256Mi, cpu: 1 }
            limits: { memory: 256Mi, cpu: 1 }
usage:
  best-effort/app: 64Mi
  burstable/app: 100Mi
  guaranteed/app: 200Mi
expect:
  order: [best-effort/app, burstable/app, guaranteed/app]
