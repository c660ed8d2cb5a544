name: four-pods
description: The kernel and the kubelet rank the same four pods differently. Try it with --pressure slow too.
node:
  memory: 16Gi
pods:
  - metadata: { name: A }
    spec:
      containers:
        - name: app
  - metadata: { name: B }
    spec:
      priority: 1000
      containers:
        - name: app
          resources:
            requests: { memory: 2Gi }
  - metadata: { name: C }
    spec:
      containers:
        - name: app
          resources:
            requests: { memory: 4Gi }
  - metadata: { name: D }
    spec:
      containers:
        - name: app
          resources:
            requests: { memory: 4Gi, cpu: 1 }
            limits: { memory: 4Gi, cpu: 1 }
usage:
  A/app: 1Gi
  B/app: 5Gi
  C/app: 3Gi
  D/app: 3.9Gi
expect:
  # D is Guaranteed, and still goes before C, which is further below its request.
  evicted: [A, B, D, C]
