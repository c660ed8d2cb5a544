name: small-node
description: On a 16Gi node, a container at three times its request beside a larger one within its own.
node:
  memory: 16Gi
pods:
  - metadata: { name: greedy }
    spec:
      containers:
        - name: app
          resources:
            requests: { memory: 500Mi }
  - metadata: { name: steady }
    spec:
      containers:
        - name: app
          resources:
            requests: { memory: 4Gi }
usage:
  greedy/app: { memory: 500Mi, burstTo: 1.5Gi }
  steady/app: 3.9Gi
