name: sidecar
description: A native sidecar's oom_score_adj is capped at its main container's. The cap does not save the sidecar if the main container runs many small processes.
source: https://github.com/kubernetes/kubernetes/issues/111356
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
usage:
  web/proxy: 120Mi
  web/server: { memory: 800Mi, burstTo: 1280Mi, processes: 16 }
