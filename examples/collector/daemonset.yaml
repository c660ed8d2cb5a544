# Prints each node's process table to a pod's log every five minutes. `oomlab audit` reads those logs.
# The table has sizes, oom_score_adj, cgroups and process names. It has no command lines and no environment.
#
#   kubectl apply -f daemonset.yaml
apiVersion: v1
kind: Namespace
metadata:
  name: oomlab
  labels:
    # Only this Pod Security level admits hostPID.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: oomlab-collector
  namespace: oomlab
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: oomlab-collector }
  template:
    metadata:
      labels: { app.kubernetes.io/name: oomlab-collector }
    spec:
      hostPID: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector: { kubernetes.io/os: linux }
      tolerations: [{ operator: Exists }]
      containers:
        - name: collector
          image: busybox:1.37
          # A Guaranteed pod is never the kernel's first victim.
          resources:
            requests: { memory: 32Mi, cpu: 50m }
            limits: { memory: 32Mi, cpu: 50m }
          securityContext:
            runAsNonRoot: true
            runAsUser: 65534
            runAsGroup: 65534
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
            seccompProfile: { type: RuntimeDefault }
          command: [sh, -c, 'while sh -c "$1"; do sleep 300; done', collector]
          # `oomlab collect` prints this script.
          args:
            - |
              # Prints this node's process table, for oomlab's --usage. It only reads /proc, and needs no root.
              export LC_ALL=C
              {
                echo /proc/sys/kernel/hostname /proc/meminfo /proc/self/mountinfo /proc/self/cgroup
                for p in /proc/[0-9]*; do echo "$p/status $p/oom_score $p/oom_score_adj $p/cgroup"; done
              } | xargs grep -s '' /dev/null | awk '
                { cut = index($0, ":"); file = substr($0, 7, cut - 7); $0 = substr($0, cut + 1); split(file, path, "/") }
                function plain(text) { gsub(/[^!-~]/, "?", text); return text }
                function row() {
                  if (rss != "" && adj != "" && score != "" && cgroup != "") {
                    print pid, nspid, rss, (anon == "" ? rss : anon), swap, pte, adj, score, cgroup, name
                    rows++
                  }
                  pid = nspid = path[1]; rss = anon = adj = score = cgroup = ""; swap = pte = 0; name = "?"
                }
                path[1] == "sys" { print "oomlab-table begin", plain($0); next }
                path[1] == "meminfo" { sub(/:$/, "", $1); print "oomlab-table meminfo", $1, $2; next }
                # A container sees its own cgroup as "/". The path of its termination log names its pod and itself.
                path[2] == "mountinfo" {
                  if ($5 == "/dev/termination-log" && match($4, /pods\/[^\/]+\/containers\/[^\/]+/))
                    reader = substr($4, RSTART, RLENGTH)
                  next
                }
                path[1] != pid && path[1] != "self" {
                  if (pid == "self" && reader != "") print "oomlab-table reader", reader, cgroup
                  if (pid == "self" || pid == "") print "PID NSPID RSS ANON SWAP PTE OOMADJ OOM CGROUP COMMAND"
                  row()
                }
                path[1] == "self" { pid = "self" }
                path[2] == "cgroup" { if (/^[0-9]+:([^:]*,)?memory[,:]/ || (cgroup == "" && /^0::/)) cgroup = plain($0) }
                path[2] == "oom_score" { score = $1 }
                path[2] == "oom_score_adj" { adj = $1 }
                path[2] != "status" { next }
                $1 == "Name:" && NF > 1 { name = plain(substr($0, 7)) }
                $1 == "NSpid:" { nspid = $NF }
                $1 == "VmRSS:" { rss = $2 }
                $1 == "RssAnon:" { anon = $2 }
                $1 == "VmSwap:" { swap = $2 }
                $1 == "VmPTE:" { pte = $2 }
                END { row(); print "oomlab-table end", rows + 0 }'
