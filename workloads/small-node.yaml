name: small-node
description: On a 16Gi node, a container uses three times its request, beside a larger container that stays within its request.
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
