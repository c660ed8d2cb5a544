type: kind
description: A kind control plane and a memory-limited worker, which leaves workloads nearly all of the limit.
memory: 2Gi
worker: true
