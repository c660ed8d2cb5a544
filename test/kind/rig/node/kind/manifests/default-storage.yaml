# kind applies this file to every cluster. These stand for the official image's storage provisioner and
# CoreDNS, but run without a pod network, so that trials have outsiders that outscore the workload.
apiVersion: apps/v1
kind: Deployment
metadata: { name: best-effort, namespace: kube-system }
spec:
  replicas: 1
  selector: { matchLabels: { app: best-effort } }
  template:
    metadata: { labels: { app: best-effort } }
    spec:
      hostNetwork: true
      automountServiceAccountToken: false
      tolerations: [{ operator: Exists }]
      containers:
        - { name: main, image: "registry.k8s.io/pause:3.10.1", command: [/provisioner] }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: dns-shaped, namespace: kube-system }
spec:
  replicas: 1
  selector: { matchLabels: { app: dns-shaped } }
  template:
    metadata: { labels: { app: dns-shaped } }
    spec:
      hostNetwork: true
      automountServiceAccountToken: false
      priorityClassName: system-cluster-critical
      tolerations: [{ operator: Exists }]
      containers:
        - name: main
          image: "registry.k8s.io/pause:3.10.1"
          command: [/dns-shaped]
          resources: { requests: { cpu: 100m, memory: 70Mi }, limits: { memory: 170Mi } }
