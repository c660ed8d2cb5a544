/* The processes of one workload container. Each waits, small, until the helper has set its
   score; it grows to its size on SIGUSR1 and to its burst size on SIGUSR2. */
#define _GNU_SOURCE
#include "stress.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

/* A process that nobody has spoken to for this long has been abandoned. */
static const struct timespec ABANDONED_AFTER = {.tv_sec = 3600};

/* Each CPU that a process has run on may hold back part of its resident count from the OOM killer. */
static bool stay_on_this_cpu(void) {
  cpu_set_t cpus;
  CPU_ZERO(&cpus);
  CPU_SET(sched_getcpu(), &cpus);
  return sched_setaffinity(0, sizeof cpus, &cpus) == 0;
}

static int hold_one(const char *spec, const sigset_t *orders) {
  char name[16];
  long steady_bytes, burst_bytes;
  if (sscanf(spec, "%15[^:]:%ld:%ld", name, &steady_bytes, &burst_bytes) != 3) {
    fprintf(stderr, "not NAME:BYTES:BURST_BYTES: %s\n", spec);
    return 2;
  }
  if (!stay_on_this_cpu()) {
    perror("sched_setaffinity");
    return 1;
  }
  prctl(PR_SET_NAME, name);
  for (;;) {
    int order = sigtimedwait(orders, NULL, &ABANDONED_AFTER);
    if (order < 0 && errno == EINTR) continue;
    if (order != SIGUSR1 && order != SIGUSR2) return 0;
    long wanted_bytes = order == SIGUSR1 ? steady_bytes : burst_bytes;
    if (!occupy(wanted_bytes - resident_bytes("self"))) {
      perror("mmap");
      return 1;
    }
  }
}

int hold(int count, char **specs) {
  sigset_t orders;
  sigemptyset(&orders);
  sigaddset(&orders, SIGUSR1);
  sigaddset(&orders, SIGUSR2);
  sigaddset(&orders, SIGTERM);
  sigprocmask(SIG_BLOCK, &orders, NULL);
  signal(SIGCHLD, SIG_IGN);
  for (int index = 1; index < count; index++) {
    pid_t child = fork();
    if (child == 0) return hold_one(specs[index], &orders);
    if (child < 0) {
      perror("fork");
      return 1;
    }
  }
  return hold_one(specs[0], &orders);
}
