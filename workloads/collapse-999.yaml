name: collapse-999
description: Requests of 50Mi, 256Mi and 1Gi all get oom_score_adj 999 on 1Ti, so size alone picks the victim.
source: https://github.com/kubernetes/kubernetes/issues/142230
node:
  memory: 1Ti
pods:
  - metadata: { name: small }
    spec:
      containers:
        - name: app
          resources:
            requests: { memory: 50Mi }
  - metadata: { name: medium }
    spec:
      containers:
        - name: app
          resources:
            requests: { memory: 256Mi }
  - metadata: { name: large }
    spec:
      containers:
        - name: app
          resources:
            requests: { memory: 1Gi }
usage:
  small/app: { memory: 40Mi, burstTo: 400Mi }
  medium/app: 200Mi
  large/app: 900Mi
