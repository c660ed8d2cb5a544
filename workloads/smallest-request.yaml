name: smallest-request
description: A container uses eight times its request, beside a container that stays within the smallest request on the node.
node:
  memory: 1Ti
pods:
  - metadata: { name: greedy }
    spec:
      containers:
        - name: app
          resources:
            requests: { memory: 256Mi }
  - metadata: { name: tiny }
    spec:
      containers:
        - name: app
          resources:
            requests: { memory: 50Mi }
usage:
  greedy/app: { memory: 256Mi, burstTo: 2Gi }
  tiny/app: 40Mi
