name: big-leak
description: A container leaks 32Gi beyond its large request, beside a small container that stays within its request.
source: https://github.com/kubernetes/kubernetes/pull/142235
node:
  memory: 1Ti
pods:
  - metadata: { name: leaky }
    spec:
      containers:
        - name: app
          resources:
            requests: { memory: 16Gi }
  - metadata: { name: modest }
    spec:
      containers:
        - name: app
          resources:
            requests: { memory: 500Mi }
usage:
  leaky/app: { memory: 16Gi, burstTo: 48Gi }
  modest/app: 500Mi
