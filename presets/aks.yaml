description: AKS 1.29 or later, without Node Hardening. Reserves 50Mi and 20Mi for each pod, but at most a quarter of the node.
date: 2026-10-07
sources:
  - github.com/MicrosoftDocs/azure-aks-docs at 9d948f66, articles/aks/node-hardening.md
  - github.com/MicrosoftDocs/azure-aks-docs at 11fb7fb8, articles/aks/node-resource-reservations.md
# The first source gives 250 as the default with Azure CNI. Not confirmed: the default of each other network mode.
maxPods: 250
kubeReserved:
  base: 50Mi
  perPod: 20Mi
  atMost: { brackets: [{ percent: 25 }] }
kubelet:
  evictionHard: { memory.available: 100Mi }
whereToApply: >-
  In the node pool's custom kubelet configuration (a preview), put the sum of both reservations in
  kubeReserved.memoryMB, and the threshold in hardEvictionThreshold.memoryAvailable.
