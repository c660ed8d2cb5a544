description: kubeadm, which keeps the kubelet's defaults. Reserves nothing.
date: 2027-01-04 # when the sources were read
sources:
  - github.com/kubernetes/kubernetes at 046d201c, cmd/kubeadm/app/componentconfigs/kubelet.go
  - github.com/kubernetes/kubelet at 63b3249, config/v1beta1/types.go
maxPods: 110
# The eviction thresholds are the kubelet's defaults.
whereToApply: >-
  Add these fields to the ConfigMap kube-system/kubelet-config, then on each node run
  `kubeadm upgrade node phase kubelet-config` and restart the kubelet.
