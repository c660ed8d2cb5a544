name: near-its-limit-workers
description: Modelled on the same report, with the hungry pod in four workers. Now the calm pod dies.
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
