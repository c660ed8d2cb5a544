# The made-up node of dmesg.txt, which is made up too. This is the part of
# `kubectl get nodes,pods -A -o yaml` that `oomlab explain` reads.
apiVersion: v1
kind: List
items:
  - kind: Node
    metadata: { name: web-1 }
    status: { capacity: { cpu: "8", memory: 32Gi } }
  - kind: Pod
    metadata: { name: api-0, namespace: shop, uid: 3f1c9a52-7d4e-4b08-9c61-5a2e8d07b3f4 }
    spec:
      nodeName: web-1
      containers: [{ name: api, resources: { requests: { memory: 1Gi }, limits: { memory: 1Gi } } }]
    status: { phase: Running }
  - kind: Pod
    metadata: { name: reports-0, namespace: shop, uid: b8e40d17-62ac-4f95-8a3d-c71f09e5d246 }
    spec:
      nodeName: web-1
      containers: [{ name: reports, resources: { requests: { memory: 2Gi } } }]
    status: { phase: Running }
