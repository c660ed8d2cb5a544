name: near-its-limit
description: A bug report says that a pod within its request dies before a pod at its limit. With one process in each pod, that does not happen.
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
# Every figure is reported. The report does not say how many processes there were.
usage:
  calm/app: 28Gi
  hungry/app: 100Gi
