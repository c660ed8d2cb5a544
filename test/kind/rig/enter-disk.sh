#!/busybox sh
# Leaves the root in memory for the engine's disk, so that programs are paged as on a real engine.
set -e
/busybox mkdir /disk
for device in /dev/vd?; do
  if [ "$(/busybox blockdev --getro "$device")" = 0 ]; then /busybox mount -t ext4 -o noatime,barrier=0 "$device" /disk; fi
done
/busybox cp /rig.env /disk/etc/rig.env
for tree in proc sys dev; do /busybox mount --move "/$tree" "/disk/$tree"; done
exec /busybox switch_root /disk /usr/lib/systemd/systemd --unit=rig.target
