/* The processes of one workload container. Each waits, small, until the helper has set its
   oom_score_adj; it grows to the size that a SIGUSR1 carries, and to its burst size on SIGUSR2. */
#define _GNU_SOURCE
#include "stress.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

static const struct timespec ABANDONED_AFTER = {.tv_sec = ABANDONED_AFTER_SECONDS};
/* The resident size that a process reads can be this far off. */
static const long SLACK_BYTES = MIB;
static const int LIVE_FIELD_COUNT = 7;
static const long BURST_STEPS_PER_SECOND = 10;

/* Each CPU that a process has run on may hold back part of its resident count from the OOM killer. */
static bool stay_on_this_cpu(void) {
  cpu_set_t cpus;
  CPU_ZERO(&cpus);
  CPU_SET(sched_getcpu(), &cpus);
  return sched_setaffinity(0, sizeof cpus, &cpus) == 0;
}

static long least(long a, long b) { return a < b ? a : b; }

static bool grow_to(struct process *process, long bytes) {
  long aliased = least(process->aliased_bytes, bytes) - own_resident_bytes();
  if (aliased > 0 && !occupy_aliased(aliased)) return false;
  if (bytes > process->aliased_bytes) {
    long missing = least(bytes - own_resident_bytes(), process->real_bytes_left);
    if (missing > 0) process->real_bytes_left -= missing;
    if (!occupy(missing)) return false;
  }
  return own_resident_bytes() >= 0;
}

static bool burst(struct process *process) {
  long step = process->burst_bytes_per_second / BURST_STEPS_PER_SECOND;
  for (long bytes = process->steady_bytes; step > 0 && bytes < process->burst_bytes; bytes += step) {
    /* Each part of a huge page would cost a page table. */
    long whole_pages = bytes - (bytes - own_resident_bytes()) % HUGE_PAGE_BYTES;
    if (!grow_to(process, bytes < process->aliased_bytes ? whole_pages : bytes)) return false;
    usleep(1000000 / BURST_STEPS_PER_SECOND);
  }
  return grow_to(process, process->burst_bytes);
}

static int fail(const char *action) {
  perror(action);
  return 1;
}

static int hold_one(const char *spec, const sigset_t *orders) {
  struct process process = {0};
  int fields = sscanf(spec, "%15[^:]:%ld:%ld:%ld:%ld:%ld:%ld", process.name, &process.steady_bytes, &process.burst_bytes,
                      &process.aliased_bytes, &process.burst_bytes_per_second, &process.worker_bytes, &process.uncharged_bytes);
  if (fields < 3) {
    fprintf(stderr, "not NAME:BYTES:BURST_BYTES[:ALIASED_BYTES:BURST_BYTES_PER_SECOND[:WORKER_BYTES:UNCHARGED_BYTES]]: %s\n", spec);
    return 2;
  }
  long most_bytes = process.burst_bytes > process.steady_bytes ? process.burst_bytes : process.steady_bytes;
  process.real_bytes_left = most_bytes - process.aliased_bytes + SLACK_BYTES;
  if (!stay_on_this_cpu()) return fail("sched_setaffinity");
  prctl(PR_SET_NAME, process.name);
  if (access(PROGRAM_PATH, R_OK) == 0) return hold_paged(&process, orders);
  if (fields == LIVE_FIELD_COUNT) return hold_live(&process, orders);
  for (;;) {
    siginfo_t sent;
    int order = sigtimedwait(orders, &sent, &ABANDONED_AFTER);
    if (order < 0 && errno == EINTR) continue;
    if (order != SIGUSR1 && order != SIGUSR2) return 0;
    if (!(order == SIGUSR1 ? grow_to(&process, (long)sent.si_value.sival_ptr) : burst(&process))) return fail("mmap");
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
    if (child < 0) return fail("fork");
  }
  return hold_one(specs[0], &orders);
}
