description: A GKE node pool created on 1.36 or earlier, even if upgraded since. Reserves a share that falls from 25% to 2%.
date: 2026-10-13
sources:
  - docs.cloud.google.com/kubernetes-engine/docs/concepts/plan-node-sizes
  - docs.cloud.google.com/kubernetes-engine/docs/how-to/node-system-config
# Not confirmed: the default maxPods, how GKE rounds, and that the whole amount is kubeReserved.
# Image streaming reserves more than this.
maxPods: 110
kubeReserved:
  brackets:
    - { upTo: 4Gi, percent: 25 }
    - { upTo: 8Gi, percent: 20 }
    - { upTo: 16Gi, percent: 10 }
    - { upTo: 128Gi, percent: 6 }
    - { percent: 2 }
  atLeast: 255Mi
kubelet:
  evictionHard: { memory.available: 100Mi }
hasFixedThreshold: true
whereToApply: >-
  GKE does not let you set the hard threshold, so upgrade the pool to 1.37 and put the sum of both reservations in
  kubeletConfig.reservedResourcesConfig.memoryReservedMib (a preview) of its node system configuration.
