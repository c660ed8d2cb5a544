/* A process on a node that can hang. It reads its program from the node's disk as running code would, and it leaks real memory. */
#define _GNU_SOURCE
#include "stress.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static const double TICK_SECONDS = 0.05;
static const int READS_PER_TICK = 10;
/* An emulated CPU cannot touch small pages fast enough for a larger step. */
static const long LARGEST_SMALL_STEP_BYTES = 4 * MIB;

static bool leak(long bytes) {
  if (bytes > LARGEST_SMALL_STEP_BYTES) return occupy(bytes);
  return bytes == 0 || mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) != MAP_FAILED;
}

/* SIGUSR1 adds the size that it carries, and SIGUSR2 starts the leak. */
int hold_paged(struct process *process, const sigset_t *orders) {
  const long page = sysconf(_SC_PAGESIZE);
  int file = open(PROGRAM_PATH, O_RDONLY);
  long program_bytes = lseek(file, 0, SEEK_END);
  const volatile char *program = mmap(NULL, program_bytes, PROT_READ, MAP_SHARED | MAP_POPULATE, file, 0);
  if (program == MAP_FAILED) return perror(PROGRAM_PATH), 1;
  bool is_leaking = false;
  double owed_bytes = 0, started_at = read_clock(CLOCK_MONOTONIC), due_at = started_at;
  for (;;) {
    double now = read_clock(CLOCK_MONOTONIC);
    /* Each tick does the same work. The process never makes up for time in which it waited for memory or for its code. */
    due_at = due_at + TICK_SECONDS > now ? due_at + TICK_SECONDS : now;
    siginfo_t sent;
    int order = sigtimedwait(orders, &sent, &(struct timespec){.tv_nsec = (due_at - now) * 1e9});
    if (order == SIGTERM || now - started_at > ABANDONED_AFTER_SECONDS) return 0;
    if (order == SIGUSR1) owed_bytes += (long)sent.si_value.sival_ptr;
    is_leaking |= order == SIGUSR2;
    if (is_leaking) owed_bytes += process->burst_bytes_per_second * TICK_SECONDS;
    long unit = owed_bytes > LARGEST_SMALL_STEP_BYTES ? HUGE_PAGE_BYTES : page, bytes = (long)owed_bytes / unit * unit;
    if (!leak(bytes)) return perror("mmap"), 1;
    owed_bytes -= bytes;
    for (int count = 0; count < READS_PER_TICK; count++) program[random() % program_bytes];
  }
}
