/* Slow pressure: a filler that holds the kubelet's memory.available at one figure, and takes again what
   each eviction frees. It is only for a node with a kernel of its own. */
#define _GNU_SOURCE
#include "stress.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static const char STATISTICS[] = "/sys/fs/cgroup/memory.stat";
static const long LOOK_INTERVAL_MICROSECONDS = 100000;

static pid_t presser;

/* The kubelet's own arithmetic for the root cgroup. */
static long available_bytes(void) {
  long working_set = read_figure(STATISTICS, "anon ") + read_figure(STATISTICS, "\nfile ") -
                     read_figure(STATISTICS, "\ninactive_file ");
  return read_figure("/proc/meminfo", "MemTotal:") * 1024 - working_set;
}

bool start_pressure(long held_available_bytes, long cap_bytes, long milliseconds) {
  stop_pressure();
  presser = fork_filler(milliseconds);
  if (presser != 0) return presser > 0;
  for (long taken = 0;;) {
    if (taken >= cap_bytes || available_bytes() <= held_available_bytes) usleep(LOOK_INTERVAL_MICROSECONDS);
    else if (occupy(HUGE_PAGE_BYTES)) taken += HUGE_PAGE_BYTES;
    else _exit(1);
  }
}

bool stop_pressure(void) {
  if (presser > 0 && kill(presser, SIGKILL) == 0) waitpid(presser, NULL, 0);
  presser = 0;
  return true;
}
