name: leak-evicted
description: A slow leak. The kubelet evicts the leaking pod before the kernel has to kill, and no other pod is harmed.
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
  batch/worker: { memory: 2Gi, processes: 8, leakRate: 2Mi }
expect:
  survives: [cache/app, scheduler/app]
