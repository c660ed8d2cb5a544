description: Amazon EKS on Amazon Linux 2023. Reserves 255Mi, and 11Mi for each pod.
date: 2026-07-23
sources:
  - github.com/awslabs/amazon-eks-ami at 81fec2e8, nodeadm/internal/kubelet/config.go and eni_max_pods.go
# This is only nodeadm's fallback. A real node's number comes from its instance type, such as 29 for an m5.large.
maxPods: 110
kubeReserved: { base: 255Mi, perPod: 11Mi }
kubelet:
  evictionHard: { memory.available: 100Mi, nodefs.available: 10%, nodefs.inodesFree: 5% }
whereToApply: Put these fields under spec.kubelet.config of the NodeConfig in the nodes' user data, and replace the nodes.
