# audit.yaml plus nodes/proxy, with which `oomlab audit` reads RSS and process counts from each kubelet.
#
# WARNING: nodes/proxy, even with get alone, also lets its holder run commands in every container on every node.
# Grant it only to someone whom you trust as an administrator. --prometheus gives the same figures without it.
#
#   kubectl apply -f audit-kubelets.yaml
#   kubectl create clusterrolebinding oomlab-audit-kubelets --clusterrole oomlab-audit-kubelets --user NAME
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: oomlab-audit-kubelets
rules:
  - apiGroups: [""]
    resources: [nodes, pods]
    verbs: [list]
  - apiGroups: [metrics.k8s.io]
    resources: [pods]
    verbs: [list]
  - apiGroups: [""]
    resources: [nodes/proxy]
    verbs: [get]
