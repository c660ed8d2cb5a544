/* What a privileged container can learn about the kernel that it runs on, as one JSON object. */
#define _GNU_SOURCE
#include "stress.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

static const char *boolean(bool value) { return value ? "true" : "false"; }
static void print_flag(const char *name, bool value) { printf("\"%s\":%s,", name, boolean(value)); }

/* The engine may itself run under a cgroup's limit, of which /proc/meminfo knows nothing. Returns -1 if it does not. */
static long room_under_ancestors(void) {
  long least = -1;
  char cgroup[1024] = "";
  read_cgroup("self", cgroup, sizeof cgroup);
  for (char *end; (end = strrchr(cgroup, '/'));) {
    *end = '\0';
    long limit = read_cgroup_figure(cgroup, "memory.max", ""), high = read_cgroup_figure(cgroup, "memory.high", "");
    if (high > 0 && (limit <= 0 || high < limit)) limit = high;
    if (limit <= 0) continue;
    long used = read_cgroup_figure(cgroup, "memory.stat", "anon ") + read_cgroup_figure(cgroup, "memory.stat", "\nshmem ");
    long room = limit > used ? limit - used : 0;
    if (least < 0 || room < least) least = room;
  }
  return least;
}

int probe(void) {
  long available = read_figure("/proc/meminfo", "MemAvailable:") * 1024, room = room_under_ancestors();
  printf("{\"pageBytes\":%ld,", sysconf(_SC_PAGESIZE));
  printf("\"cpus\":%ld,", sysconf(_SC_NPROCESSORS_ONLN));
  printf("\"totalBytes\":%ld,", read_figure("/proc/meminfo", "MemTotal:") * 1024);
  printf("\"availableBytes\":%ld,", room >= 0 && room < available ? room : available);
  print_flag("hasLimitedAncestor", room >= 0);
  print_flag("reservesMemory", reserve_in_sockets(sysconf(_SC_PAGESIZE)));
  print_flag("bypassesTcpMem", access(BYPASS_PATH, F_OK) == 0);
  print_flag("canRaiseTcpMem", access(TCP_MEM_PATH, W_OK) == 0 && access(RECORDS_PARENT, W_OK) == 0);
  print_flag("hasHugeTmpfs", mount("huge", "/dev/shm", "tmpfs", 0, "huge=always") == 0 && umount("/dev/shm") == 0);
  print_flag("hasMemoryController", read_figure("/sys/fs/cgroup/cgroup.controllers", "memory") >= 0);
  print_flag("readsKernelLog", open("/dev/kmsg", O_RDONLY) >= 0);
  printf("\"setsNegativeScores\":%s}\n", boolean(write_file("/proc/self/oom_score_adj", "-1000")));
  return 0;
}
