description: An OpenShift worker with automatic sizing. Reserves 1Gi, and 6% of the memory above 8Gi, falling to 2%.
date: 2026-08-20
sources:
  - github.com/openshift/machine-config-operator at 7ff337a4, templates/common/_base/files/kubelet-auto-sizing.yaml
  - github.com/openshift/machine-config-operator at 7ff337a4, templates/worker/01-worker-kubelet/_base/files/kubelet.yaml
# Not confirmed: which releases have this formula of the main branch. Without automatic sizing, a node reserves 1Gi.
maxPods: 250
systemReserved:
  capacityStep: 1Gi
  base: 1Gi
  brackets:
    - { upTo: 8Gi, percent: 0 }
    # The script's comments say 128Gi, but its arithmetic gives the same results as 120Gi.
    - { upTo: 120Gi, percent: 6 }
    - { percent: 2 }
  roundTo: 1Gi
# The eviction thresholds are the kubelet's defaults.
whereToApply: >-
  Put these fields under spec.kubeletConfig of a KubeletConfig that selects the machine config pool, and leave
  spec.autoSizingReserved off.
