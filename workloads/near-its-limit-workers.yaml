name: near-its-limit-workers
description: The pods of near-its-limit, but the pod at its limit runs four workers. Now the pod within its request dies.
source: https://github.com/kubernetes/kubernetes/issues/133839
node:
  memory: 128Gi
pods:
  - metadata: { name: calm }
    spec:
      containers:
        - name: app
          resources:
            requests: { memory: 62Gi }
            limits: { memory: 100Gi }
  - metadata: { name: hungry }
    spec:
      containers:
        - name: app
          resources:
            requests: { memory: 66Gi }
            limits: { memory: 100Gi }
# The four workers are chosen. Every other figure is reported.
usage:
  calm/app: 28Gi
  hungry/app: { memory: 100Gi, processes: 4 }
