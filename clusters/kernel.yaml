type: kernel
description: A QEMU guest of true size with no Kubernetes, for full nodes in seconds. No kubelet takes part.
cpus: 1 # more CPUs widen the kernel's counting error
realMemory: 0 # what a workload may really use; the processes of a larger one are aliased
accelerator: auto # kvm, tcg (emulation), or auto: KVM where it boots
