/* The filler stands for the rest of a busy node. The kernel cannot kill it, so it
   stops by itself: at the first kill, at its byte cap or at its deadline. */
#define _GNU_SOURCE
#include "stress.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum ending { FAILURE, KILL, CAP, UNLIMITED, CROWDED, DEADLINE, ENDING_COUNT };
static const char *const ENDING_NAMES[ENDING_COUNT] = {"failure", "kill", "cap", "unlimited", "crowded", "deadline"};

static const long STEP_BYTES = HUGE_PAGE_BYTES;
/* Enough for the filler's last step, and for what the node's daemons allocate meanwhile. */
static const long SPARE_BLOCK_BYTES = 16 * MIB;

/* False with no limit, and once a reservation under a large limit is gone. */
static bool has_room_within(const char *cgroup, long cap_bytes) {
  char own[1024];
  size_t length = strlen(cgroup);
  if (!read_cgroup("self", own, sizeof own) || strncmp(own, cgroup, length) != 0 || own[length] != '/') return false;
  long limit = read_cgroup_figure(cgroup, "memory.max", "");
  return limit > 0 && limit - read_cgroup_figure(cgroup, "memory.current", "") <= cap_bytes;
}

static long count_kills(const char *cgroup) {
  static const char KEY[] = "\noom_kill ";
  return cgroup ? read_cgroup_figure(cgroup, "memory.events", KEY) : read_figure("/proc/vmstat", KEY);
}

static enum ending fill(const char *cgroup, long cap_bytes, long spared_bytes, long kills_before) {
  for (long taken = STEP_BYTES; taken <= cap_bytes; taken += STEP_BYTES) {
    if (cgroup && !has_room_within(cgroup, cap_bytes)) return UNLIMITED;
    if (spared_bytes > 0 && read_figure("/proc/meminfo", "MemAvailable:") * 1024 < spared_bytes) return CROWDED;
    if (!occupy(STEP_BYTES)) return FAILURE;
    if (count_kills(cgroup) != kills_before) return KILL;
  }
  return CAP;
}

/* Like fork. The child ends at its deadline, unless that is 0, or with its parent. */
static int fork_filler(long milliseconds) {
  pid_t filler = fork();
  if (filler != 0) return filler;
  prctl(PR_SET_NAME, FILLER_NAME);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  struct itimerval deadline = {.it_value = {milliseconds / 1000, milliseconds % 1000 * 1000}};
  setitimer(ITIMER_REAL, &deadline, NULL);
  return 0;
}

/* A traced process stops as it starts to exit, and the kernel chooses no other victim while one is exiting. */
static void stop_at_exit(const char *pid) {
  if (is_workload(pid)) ptrace(PTRACE_SEIZE, atoi(pid), NULL, PTRACE_O_TRACEEXIT);
}

/* A victim may free too little for the allocation that killed it, and the kernel would then kill again.
   So the victim is held while a spare block is freed and the filler ends. It goes on when this process exits. */
static enum ending fill_until_one_kill(const char *cgroup, long cap_bytes, long spared_bytes, long milliseconds) {
  long kills_before = count_kills(cgroup);
  if (kills_before < 0 || !write_file("/proc/self/oom_score_adj", "-1000")) return FAILURE;
  if (cgroup && !has_room_within(cgroup, cap_bytes)) return UNLIMITED;
  void *spare = map_resident(SPARE_BLOCK_BYTES);
  if (!spare || madvise(spare, SPARE_BLOCK_BYTES, MADV_DONTFORK) != 0) return FAILURE;
  for_each_process(stop_at_exit);
  pid_t filler = fork_filler(milliseconds);
  if (filler == 0) _exit(fill(cgroup, cap_bytes, spared_bytes, kills_before));
  if (filler < 0) return FAILURE;

  int status = 0;
  pid_t first = waitpid(-1, &status, __WALL);
  /* Unlike munmap, this allocates nothing. */
  madvise(spare, SPARE_BLOCK_BYTES, MADV_DONTNEED);
  if (first != filler && kill(filler, SIGKILL) == 0) waitpid(filler, NULL, 0);
  if (count_kills(cgroup) != kills_before) return KILL;
  if (first != filler) return FAILURE;
  if (WIFSIGNALED(status)) return WTERMSIG(status) == SIGALRM ? DEADLINE : FAILURE;
  return WEXITSTATUS(status);
}

/* Fills the cgroup, which must have no more room than the cap, or with no cgroup the whole machine.
   It leaves the kernel spared_bytes available. Returns why the filler stopped, once all its memory is free again. */
const char *squeeze(const char *cgroup, long cap_bytes, long spared_bytes, long milliseconds) {
  pid_t tracer = fork_filler(0);
  if (tracer == 0) _exit(fill_until_one_kill(cgroup, cap_bytes, spared_bytes, milliseconds));
  int status;
  if (tracer < 0 || waitpid(tracer, &status, 0) < 0 || !WIFEXITED(status)) return ENDING_NAMES[FAILURE];
  return ENDING_NAMES[WEXITSTATUS(status)];
}
