type: vm
description: A QEMU guest of the workload's true size, from 2Gi to 4Ti. Needs no Docker.
cpus: 1 # more CPUs widen the kernel's counting error
realMemory: 3Gi # what a workload may really use; the processes of a larger one are aliased
accelerator: auto # kvm, tcg (emulation), or auto: KVM where it boots
kubelet: {} # fields of a KubeletConfiguration
