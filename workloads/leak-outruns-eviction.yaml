name: leak-outruns-eviction
description: The pods of leak-evicted, with a leak that crosses the eviction threshold in a tenth of a second. The kernel kills before the kubelet looks.
pressure: live
node:
  memory: 256Gi
  kubelet:
    kubeReserved: { memory: 16Gi }
    evictionHard: { memory.available: 100Mi }
pods:
  - metadata: { name: cache }
    spec:
      containers:
        - name: app
  - metadata: { name: scheduler }
    spec:
      containers:
        - name: app
          resources:
            requests: { memory: 2Gi }
  - metadata: { name: batch }
    spec:
      containers:
        - name: worker
          resources:
            requests: { memory: 2Gi }
usage:
  cache/app: 1500Mi
  scheduler/app: 1700Mi
  # Each worker is smaller than the scheduler, and the leak adds more workers.
  batch/worker: { memory: 2Gi, processes: 8, leakRate: 1Gi }
expect:
  survives: [cache/app, scheduler/app]
