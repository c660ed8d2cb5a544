#!/busybox sh
# The guest's first program. It gives the machine its exact size, sets aside the memory
# that the trials do not need, unpacks each read-only disk into a root in memory and starts its /init.
set -e
/busybox mkdir -p /bin /proc /sys /dev /next
/busybox ln -s /busybox /bin/busybox
/busybox --install -s /bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev

memory_kb() { awk -v field="$1:" '$1 == field { print $2 }' /proc/meminfo; }

# The kernel's reserves grow with the machine, and would leave nothing beside the reserved huge pages.
cd /proc/sys/vm
echo 0 0 0 0 0 >lowmem_reserve_ratio
echo 1 >watermark_scale_factor
echo 0 >watermark_boost_factor
echo 16384 >min_free_kbytes
# So do its per-CPU lists of free pages. What a victim frees would stay there unseen, and the kills would go on.
echo 10000000 >percpu_pagelist_high_fraction
echo 0 >compaction_proactiveness
# From here on, freeing the page structures of a huge page would add them to MemTotal.
[ ! -e hugetlb_optimize_vmemmap ] || echo 0 >hugetlb_optimize_vmemmap
# Aliased processes are made of very many mappings of shared huge pages.
echo 1000000 >max_map_count
echo within_size >/sys/kernel/mm/transparent_hugepage/shmem_enabled
cd /

load_modules() { for module in $(ls "/modules/$1"); do insmod "/modules/$1/$module"; done; }
load_modules all
for driver in virtio_balloon virtio_blk; do
  [ -e "/sys/bus/virtio/drivers/$driver" ] || { echo "oomlab: the kernel has no $driver, built in or as a module" && false; }
done

# The host answers this line by inflating the balloon.
echo "oomlab: MemTotal $(memory_kb MemTotal) kB"
until [ "$(memory_kb MemTotal)" -le "$OOMLAB_TOTAL_KB" ]; do usleep 20000; done

spare_pages=$((($(memory_kb MemFree) - OOMLAB_WORKING_KB) / 2048))
if [ "$spare_pages" -gt 0 ]; then echo "$spare_pages" >/proc/sys/vm/nr_hugepages; fi

if "$OOMLAB_HAS_NETWORK"; then
  load_modules node
  ip link set lo up
  ip link set eth0 up
  ip address add 10.0.2.15/24 dev eth0
  ip route add default via 10.0.2.2
fi

# Swap counts in the kernel's total. Nothing may use it, so that the processes keep their sizes and memory runs out at once.
if "$OOMLAB_HAS_SWAP"; then
  mount -t cgroup2 cgroup2 /sys/fs/cgroup
  cd /sys/fs/cgroup
  echo +memory >cgroup.subtree_control
  for cgroup in system kubepods; do mkdir "$cgroup" && echo 0 >"$cgroup/memory.swap.max"; done
  echo 0 >system/cgroup.procs
  cd /
  umount /sys/fs/cgroup
  swap=$(ls /dev/vd? | tail -n 1)
  mkswap "$swap" >/dev/null
  swapon "$swap"
fi

# Programs on a disk would be paged out and in again around every kill.
mount -t tmpfs -o size=100%,mode=755,huge=within_size root /next
for disk in /dev/vd?; do
  if [ "$(blockdev --getro "$disk")" = 1 ]; then tar -xf "$disk" -C /next; fi
done
for tree in proc sys dev; do
  mkdir -p "/next/$tree"
  mount --move "/$tree" "/next/$tree"
done
exec switch_root /next /init
