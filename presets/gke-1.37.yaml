description: A GKE node pool created on 1.37 or later. Reserves as gke-1.36 does, but at most 500Mi and 15Mi for each pod.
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
  atMost: { base: 500Mi, perPod: 15Mi } # for Container-Optimized OS; Ubuntu's base is 700Mi
kubelet:
  evictionHard: { memory.available: 100Mi }
hasFixedThreshold: true
whereToApply: >-
  GKE does not let you set the hard threshold, so put the sum of both reservations in
  kubeletConfig.reservedResourcesConfig.memoryReservedMib (a preview) of the pool's node system configuration.
