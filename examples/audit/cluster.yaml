# A made-up cluster, cut down to what an audit reads of `kubectl get nodes,pods -A -o yaml`.
apiVersion: v1
kind: List
items:
  - kind: Node
    metadata: { name: batch-1 }
    status: { capacity: { memory: 1Ti }, allocatable: { memory: 1012Gi } }
  - kind: Node
    metadata: { name: web-1 }
    status: { capacity: { memory: 64Gi }, allocatable: { memory: 60Gi } }
  - kind: Pod
    metadata:
      name: scheduler-6d8f7c9b54-k2x8p
      namespace: pipelines
      labels: { tier: critical }
      ownerReferences: [{ kind: ReplicaSet, name: scheduler-6d8f7c9b54 }]
    spec:
      nodeName: batch-1
      priority: 1000
      containers: [{ name: scheduler, resources: { requests: { memory: 1Gi }, limits: { memory: 1Gi } } }]
    status: { phase: Running }
  - kind: Pod
    metadata:
      name: worker-5c7b9d6f48-7tq2m
      namespace: pipelines
      ownerReferences: [{ kind: ReplicaSet, name: worker-5c7b9d6f48 }]
    spec:
      nodeName: batch-1
      containers: [{ name: worker, resources: { requests: { memory: 1Gi } } }]
    status: { phase: Running }
  - kind: Pod
    metadata:
      name: worker-5c7b9d6f48-zn4bw
      namespace: pipelines
      ownerReferences: [{ kind: ReplicaSet, name: worker-5c7b9d6f48 }]
    spec:
      nodeName: batch-1
      containers: [{ name: worker, resources: { requests: { memory: 1Gi } } }]
    status: { phase: Running }
  - kind: Pod
    metadata:
      name: queue-0
      namespace: pipelines
      labels: { tier: critical }
      ownerReferences: [{ kind: StatefulSet, name: queue }]
    spec:
      nodeName: batch-1
      priority: 1000
      containers: [{ name: queue, resources: { requests: { memory: 16Gi }, limits: { memory: 16Gi } } }]
    status: { phase: Running }
  - kind: Pod
    metadata:
      name: api-7f6c8b5d92-m9vxk
      namespace: shop
      labels: { tier: critical }
      ownerReferences: [{ kind: ReplicaSet, name: api-7f6c8b5d92 }]
    spec:
      nodeName: web-1
      priority: 1000
      containers: [{ name: api, resources: { requests: { memory: 2Gi }, limits: { memory: 2Gi } } }]
    status: { phase: Running }
  - kind: Pod
    metadata:
      name: reports-84b7f6c5d9-h5jrt
      namespace: shop
      ownerReferences: [{ kind: ReplicaSet, name: reports-84b7f6c5d9 }]
    spec:
      nodeName: web-1
      containers: [{ name: reports, resources: { requests: { memory: 512Mi } } }]
    status: { phase: Running }
