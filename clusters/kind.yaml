type: kind
description: One kind node on your Docker engine, which takes each workload's size.
memory: 2Gi # what the pods may really use, the control plane's too
image: kindest/node:v1.34.3@sha256:08497ee19eace7b4b5348db5c6a1591d7752b164530a36f855cb0f2bdcbadd48
kubelet: {} # fields of a KubeletConfiguration
