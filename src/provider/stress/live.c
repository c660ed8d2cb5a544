/* A process of a live trial. Its cgroup is charged for each step through a socket, and the OOM killer sees the same step
   as a mapping of the shared block. The sockets close when the process dies, so a kill frees the process's whole size. */
#define _GNU_SOURCE
#include "stress.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static const long TICK_NANOSECONDS = 50000000;
static const long SMALL_STEP_BYTES = 4 * MIB;
static const long SMALLEST_STEP_BYTES = MIB / 4;
/* The kernel refuses a reservation at a limit, and kills nobody. Only a real page calls the OOM killer. */
static const long TOUCHED_BYTES = MIB / 2;
/* A victim's real memory is freed before its sockets are. It must cover a touch, or the kernel would kill twice. */
static const long CUSHION_BYTES = 3 * MIB / 4;
static const int PAUSE_AT_LIMIT_MICROSECONDS = 100000;
/* Further workers have the same badness, so they are only charged. */
static const int MOST_WORKERS = 32;
static const double SECONDS_BETWEEN_WORKERS = 1;

static long least(long a, long b) { return a < b ? a : b; }

static bool reserve_more(long bytes) {
  static int socket_in_use = -1;
  static long held_bytes;
  if (socket_in_use < 0 || held_bytes + bytes > SOCKET_BYTES) {
    socket_in_use = socket(AF_INET, SOCK_STREAM, 0);
    held_bytes = 0;
  }
  if (socket_in_use < 0 || !reserve_in_socket(socket_in_use, held_bytes + bytes)) return false;
  held_bytes += bytes;
  return true;
}

/* Returns how much was charged, which is 0 at a limit. Each refusal costs a whole round of reclaim, which would give
   the kubelet time that a real leak does not give it. So the step falls in two strides, and stays small for a while. */
static long charge(long wanted_bytes) {
  static long largest_bytes = SOCKET_BYTES, small_steps;
  for (long bytes = least(wanted_bytes, largest_bytes);; bytes = largest_bytes) {
    if (reserve_more(bytes)) {
      if (++small_steps > SOCKET_BYTES / SMALL_STEP_BYTES) largest_bytes = SOCKET_BYTES;
      return bytes;
    }
    if (bytes <= SMALLEST_STEP_BYTES) break;
    largest_bytes = bytes > SMALL_STEP_BYTES ? SMALL_STEP_BYTES : SMALLEST_STEP_BYTES;
    small_steps = 0;
  }
  largest_bytes = SOCKET_BYTES;
  void *touched = map_resident(TOUCHED_BYTES);
  if (touched) munmap(touched, TOUCHED_BYTES);
  usleep(PAUSE_AT_LIMIT_MICROSECONDS);
  return 0;
}

/* The worker inherits its oom_score_adj, and the caller has been charged for it. */
static void start_worker(struct process *parent, const sigset_t *orders) {
  if (fork() != 0) return;
  syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, 0);
  parent->name[0] = '+';
  prctl(PR_SET_NAME, parent->name);
  occupy_aliased(parent->worker_bytes - own_resident_bytes());
  while (sigtimedwait(orders, NULL, &(struct timespec){.tv_sec = ABANDONED_AFTER_SECONDS}) < 0 && errno == EINTR) continue;
  _exit(0);
}

/* SIGUSR1 adds the size that it carries, and SIGUSR2 starts the growth. Without an order, the process stays small. */
int hold_live(struct process *process, const sigset_t *orders) {
  struct rlimit files;
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  if (setrlimit(RLIMIT_NOFILE, &files) != 0 || !occupy(CUSHION_BYTES)) return 1;
  const long page = sysconf(_SC_PAGESIZE);
  long wanted = 0, mapped = own_resident_bytes(), charged = mapped + process->uncharged_bytes;
  long workers_charged = 0, workers_started = 0;
  bool is_growing = false;
  double ordered_at = read_clock(CLOCK_MONOTONIC), grown_at = 0, worker_at = 0;
  for (;;) {
    bool is_behind = wanted - charged >= page, ticks = is_growing && wanted < process->burst_bytes;
    struct timespec pause = {.tv_sec = is_behind || ticks ? 0 : ABANDONED_AFTER_SECONDS, .tv_nsec = is_behind ? 0 : TICK_NANOSECONDS};
    siginfo_t sent;
    int order = sigtimedwait(orders, &sent, &pause);
    double now = read_clock(CLOCK_MONOTONIC);
    if (order == SIGTERM || now - ordered_at > ABANDONED_AFTER_SECONDS) return 0;
    if (order > 0) ordered_at = now;
    if (order == SIGUSR1) wanted += (long)sent.si_value.sival_ptr;
    if (is_growing) wanted += process->burst_bytes_per_second * (now - grown_at);
    is_growing |= order == SIGUSR2;
    grown_at = now;
    wanted = least(wanted, process->burst_bytes);

    long step = least(wanted - charged, SOCKET_BYTES) / page * page;
    long taken = step > 0 ? charge(step) : 0;
    charged += taken;
    /* A real leak makes no progress while it waits for memory. */
    if (step > 0 && taken == 0 && is_growing) wanted = charged, grown_at = read_clock(CLOCK_MONOTONIC);

    long resident = least(wanted, charged), steady = process->steady_bytes;
    if (resident > steady) resident = process->worker_bytes > 0 ? steady : resident - (resident - steady) % HUGE_PAGE_BYTES;
    if (resident - mapped >= page) {
      long added = (resident - mapped) / page * page;
      if (!occupy_aliased(added)) return perror("mmap"), 1;
      mapped += added;
    }
    long workers = process->worker_bytes > 0 ? (charged - steady) / process->worker_bytes : 0;
    if (workers > workers_charged && is_growing && workers_started < MOST_WORKERS && now - worker_at >= SECONDS_BETWEEN_WORKERS) {
      workers_charged = workers, workers_started++, worker_at = now;
      start_worker(process, orders);
    }
  }
}
