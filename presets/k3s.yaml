description: k3s. Reserves nothing, and never evicts a pod for memory.
date: 2027-01-04 # when the sources were read
sources:
  - github.com/k3s-io/k3s at 00014d28, pkg/daemons/agent/agent_linux.go
  - github.com/k3s-io/k3s, defaultKubeletConfig in pkg/daemons/agent/agent.go
# Not confirmed: the thresholds at 00014d28, since they were read in a copy of agent.go whose commit is not known.
# Not confirmed: the folder for drop-in files, which comes from users of k3s and not from its own documentation.
maxPods: 110 # the kubelet's default
kubelet:
  # Naming only the disk signals turns off the kubelet's default threshold for memory.
  evictionHard: { imagefs.available: 5%, nodefs.available: 5% }
whereToApply: >-
  Save this as /var/lib/rancher/k3s/agent/etc/kubelet.conf.d/50-memory.conf on each node (k3s 1.32 or later), and
  restart k3s.
