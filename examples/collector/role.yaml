# Lets `oomlab audit` read the process tables in the logs of daemonset.yaml. Grant it beside ../rbac/audit.yaml.
# It opens the logs of no other namespace.
#
#   kubectl apply -f role.yaml
#   kubectl create rolebinding oomlab-audit-tables --namespace oomlab --role oomlab-audit-tables --user NAME
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: oomlab-audit-tables
  namespace: oomlab
rules:
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
