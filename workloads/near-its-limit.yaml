name: near-its-limit
description: A report says that the calm pod dies first. With one process in each pod, it does not.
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
