# The least that `oomlab audit` needs. Usage then comes from the metrics API, or from --prometheus.
# Whoever may list pods can read the env values in their specs. oomlab drops those as it reads.
#
#   kubectl apply -f audit.yaml
#   kubectl create clusterrolebinding oomlab-audit --clusterrole oomlab-audit --serviceaccount NAMESPACE:NAME
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: oomlab-audit
rules:
  - apiGroups: [""]
    resources: [nodes, pods]
    verbs: [list]
  - apiGroups: [metrics.k8s.io]
    resources: [pods]
    verbs: [list]
