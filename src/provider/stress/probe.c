/* What a privileged container can learn about the kernel that it runs on, as one JSON object. */
#define _GNU_SOURCE
#include "stress.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const char *boolean(bool value) { return value ? "true" : "false"; }

/* The engine may itself run under a cgroup's limit, of which /proc/meminfo knows nothing. */
static long available_bytes(void) {
  long least = read_figure("/proc/meminfo", "MemAvailable:") * 1024;
  char text[1024], path[1200];
  read_file("/proc/self/cgroup", text, sizeof text);
  char *cgroup = strchr(text, '/');
  for (char *end; cgroup && (end = strrchr(cgroup, '/'));) {
    *end = '\0';
    snprintf(path, sizeof path, "/sys/fs/cgroup%s/memory.max", cgroup);
    long limit = read_figure(path, "");
    snprintf(path, sizeof path, "/sys/fs/cgroup%s/memory.stat", cgroup);
    long room = limit - read_figure(path, "anon ") - read_figure(path, "\nshmem ");
    if (limit > 0 && room < least) least = room;
  }
  return least;
}

int probe(void) {
  printf("{\"pageBytes\":%ld,", sysconf(_SC_PAGESIZE));
  printf("\"cpus\":%ld,", sysconf(_SC_NPROCESSORS_ONLN));
  printf("\"totalBytes\":%ld,", read_figure("/proc/meminfo", "MemTotal:") * 1024);
  printf("\"availableBytes\":%ld,", available_bytes());
  printf("\"hasMemoryController\":%s,", boolean(read_figure("/sys/fs/cgroup/cgroup.controllers", "memory") >= 0));
  printf("\"readsKernelLog\":%s,", boolean(open("/dev/kmsg", O_RDONLY) >= 0));
  printf("\"setsNegativeScores\":%s}\n", boolean(write_file("/proc/self/oom_score_adj", "-1000")));
  return 0;
}
