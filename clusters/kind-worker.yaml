type: kind
description: A kind control plane and a worker, which leaves workloads nearly all of its memory.
memory: 2Gi
worker: true
