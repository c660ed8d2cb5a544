#!/busybox sh
# Process 1 of a guest with no Kubernetes: the helper and the reserver, each on a serial port. When the helper ends, the guest does.
set -e
/busybox mkdir -p /bin /run /huge
/busybox --install -s /bin
echo -1000 >/proc/self/oom_score_adj
mount -t tmpfs -o huge=always huge /huge
mount -t cgroup2 cgroup2 /sys/fs/cgroup
cd /sys/fs/cgroup
for cgroup in . kubepods kubepods/burstable kubepods/besteffort; do
  mkdir -p "$cgroup"
  echo +memory >"$cgroup/cgroup.subtree_control"
done
mkdir -p system kubepods/helper
cd /

# A port takes requests only once it is open, so the host waits for a first line on each.
open_port() {
  until [ -e /dev/vport*p"$1" ]; do usleep 5000; done
  exec <>"$(echo /dev/vport*p"$1")" >&0
  echo ready
}
[ -e /sys/bus/virtio/drivers/virtio_console ] || { echo "oomlab: the kernel has no virtio_console, built in or as a module" && false; }
(open_port 2 && exec /stress reserve) &
(echo 0 >/sys/fs/cgroup/kubepods/helper/cgroup.procs && open_port 1 && exec /stress serve) || true
echo "oomlab: the helper ended"
poweroff -f
