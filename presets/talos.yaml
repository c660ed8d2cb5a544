description: A Talos Linux worker. Reserves 384Mi, and has an OOM killer of its own.
date: 2026-08-21
sources:
  - github.com/siderolabs/talos at ad882317, pkg/machinery/constants/constants.go and internal/pkg/cgroup/cgroup.go
  - github.com/siderolabs/talos at ad882317, internal/app/machined/pkg/controllers/k8s/kubelet_spec.go
  - github.com/siderolabs/talos at ad882317, internal/app/machined/pkg/controllers/runtime/oom.go
maxPods: 110 # the kubelet's default
systemReserved: { base: 384Mi } # 512Mi on the control plane
# The eviction thresholds are the kubelet's defaults.
notReproduced:
  - Talos's own OOM killer
  - an oom_score_adj of -450 for the kubelet
  - memory.min and memory.low for the kubelet and the runtime
whereToApply: >-
  Put these fields under config of the machine configuration's KubeletConfig document, or under
  machine.kubelet.extraConfig if your release has no such document.
