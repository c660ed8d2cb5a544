#!/usr/bin/busybox sh
# Process 1 of a node: containerd and the kubelet. When either ends, the guest does.
set -e
export PATH=/usr/bin
/usr/bin/busybox --install -s /usr/bin
ln -s usr/lib /lib
ln -s usr/lib64 /lib64
mkdir -p /dev/pts /dev/shm /run /tmp /var/log
mount -t devpts devpts /dev/pts
mount -t cgroup2 cgroup2 /sys/fs/cgroup
# The kubelet would take the reserved huge pages off the node's allocatable memory.
mount -t tmpfs hidden /sys/kernel/mm/hugepages
mkdir /run/oomlab-huge
mount -t tmpfs -o huge=always huge /run/oomlab-huge
# A kubelet takes its capacity from this file, which pods do not see.
if ! grep -q "^MemTotal: *$(cat /etc/oomlab/capacity-kb) " /proc/meminfo; then
  sed "1c MemTotal: $(cat /etc/oomlab/capacity-kb) kB" /proc/meminfo >/run/meminfo
  mount --bind /run/meminfo /proc/meminfo
fi
# On a full node, the daemons' hundreds of threads would otherwise leave the filler no time on the CPU.
echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
mkdir -p /sys/fs/cgroup/system
echo 10 >/sys/fs/cgroup/system/cpu.weight
echo 0 >/sys/fs/cgroup/system/cgroup.procs
mount --make-rshared /
hostname oomlab
# A process in a live trial has one socket for each GiB.
ulimit -n 65536
echo -1000 >/proc/self/oom_score_adj

# A node that can hang runs its daemons from a disk, with the kernel's and the daemons' usual settings.
if [ -e /etc/oomlab/paging ]; then
  . /etc/oomlab/paging
  mkdir /disk
  mount -t ext4 -o ro "$(ls /dev/vd? | tail -n 1)" /disk
  ln -sf /disk/usr/bin/* /usr/bin/
  cd /proc/sys/vm
  # Huge pages that nobody can use take the place of the low zone's reserve, which depends on the node's real size.
  echo "$low_zone_pages" >nr_hugepages
  echo "$min_free_kb" >min_free_kbytes
  echo "$scale_factor" >watermark_scale_factor
  echo 15000 >watermark_boost_factor
  echo 0 >percpu_pagelist_high_fraction
  cd /
  echo +memory >/sys/fs/cgroup/cgroup.subtree_control
  echo 100 >/sys/fs/cgroup/system/cpu.weight
  # The helper stays in memory and answers on a serial port, so it outlasts the kubelet.
  /stress serve <>"$(echo /dev/vport*p1)" >&0 &
  echo -999 >/proc/self/oom_score_adj
fi

# Go's runtime naps for microseconds and interrupts its own threads. Under emulation that doubles the context switches.
echo 2000000 >/proc/self/timerslack_ns
export GODEBUG=asyncpreemptoff=1

# A log file would use up the node's memory. The console gets the kubelet's errors as they come, and a daemon's last lines.
run_daemon() {
  "$@" 2>&1 | awk '
    /^[EF][0-9]/ { print; fflush() }
    { kept[NR % 12] = $0 }
    END { for (line = NR - 11; line <= NR; line++) if (line > 0) print kept[line % 12] }'
  echo "oomlab: $1 ended"
  poweroff -f
}

run_daemon containerd --config /etc/oomlab/containerd.toml &
until [ -S /run/containerd/containerd.sock ]; do usleep 50000; done
{
  ctr --namespace k8s.io images import /etc/oomlab/stress.tar >/dev/null || poweroff -f
  rm /usr/bin/ctr
} &
# shellcheck disable=SC2046 # one flag a word
run_daemon kubelet $(cat /etc/oomlab/kubelet.flags) &
wait
