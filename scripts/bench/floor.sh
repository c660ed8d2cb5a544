#!/usr/bin/busybox sh
# The default workload's kill with no Kubernetes: the least that oomlab could take on this guest.
/usr/bin/busybox --install -s /usr/bin
export PATH=/usr/bin
MiB=1048576
workers=$(for index in $(seq 12); do echo "worker-$index:$((128 * MiB)):0"; done)
echo 999 >/proc/self/oom_score_adj
# shellcheck disable=SC2086 # one process a word
/stress hold "orchestrator:$((200 * MiB)):0" $workers &
echo -1000 >/proc/self/oom_score_adj

until [ "$(cat /proc/[0-9]*/comm | grep -c -e ^worker -e ^orchestrator)" = 13 ]; do usleep 20000; done
for process in /proc/[0-9]*; do
  if grep -q -e ^worker -e ^orchestrator "$process/comm"; then kill -USR1 "${process#/proc/}"; fi
done 2>/dev/null
until [ "$(awk '$1 == "AnonPages:" { print $2 }' /proc/meminfo)" -ge $((1720 * 1024)) ]; do usleep 50000; done
echo "squeeze $((4096 * MiB)) 120000" | /stress serve >/dev/null
dmesg | grep -m 1 'Killed process'
sleep 60
