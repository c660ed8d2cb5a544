description: Bottlerocket on Amazon EKS. Reserves 255Mi, and 11Mi for each pod. Swaps to zram.
date: 2026-08-03
sources:
  - github.com/bottlerocket-os/bottlerocket-core-kit at a10182f9, packages/kubernetes-1.31/kubelet-config and sources/api/schnauzer/src/helpers/mod.rs
  - github.com/bottlerocket-os/bottlerocket/issues/4903, for zram on release 1.63
# Not confirmed: that later releases kept the reservation and the threshold, since a10182f9 is from October 2024.
# Not confirmed: which releases give the kubelet a memory.min (0e81bcc6, packages/release/kubelet-memory-min-conf).
# 110 is only the template's fallback. A real node's number comes from its instance type.
maxPods: 110
kubeReserved: { base: 255Mi, perPod: 11Mi }
# The eviction thresholds are the kubelet's defaults.
notReproduced:
  - 1Gi of zram swap
whereToApply: >-
  Bottlerocket reads no KubeletConfiguration, so put these values in the TOML user data, in the tables kube-reserved,
  system-reserved and eviction-hard of settings.kubernetes.
