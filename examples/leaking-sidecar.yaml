name: leaking-sidecar
description: A native sidecar with no limit leaks beside a container whose limit equals its request. Another pod keeps within its request.
node:
  memory: 1Ti
pods:
  - metadata: { name: web }
    spec:
      initContainers:
        - name: proxy
          restartPolicy: Always
          resources:
            requests: { memory: 128Mi }
      containers:
        - name: server
          resources:
            requests: { memory: 1Gi }
            limits: { memory: 1Gi }
  - metadata: { name: neighbour }
    spec:
      containers:
        - name: app
          resources:
            requests: { memory: 1Gi }
usage:
  web/proxy: 2Gi
  web/server: 800Mi
  neighbour/app: 800Mi
