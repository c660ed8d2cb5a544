type: kind
description: One kind node on your Docker engine, with workloads scaled to its pods' memory limit.
memory: 2Gi # the limit of the pods' cgroup, which the control plane shares
image: kindest/node:v1.34.3@sha256:08497ee19eace7b4b5348db5c6a1591d7752b164530a36f855cb0f2bdcbadd48
kubelet: {} # fields of a KubeletConfiguration
