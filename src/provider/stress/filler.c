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
static const long RESERVE_BYTES = 16 * MIB;
/* Under a cgroup's limit the kernel is somebody else's, and must keep this much. */
static const long SPARED_BYTES = 256 * MIB;

static bool is_limited_by(const char *cgroup, long bytes) {
  char path[1200], text[2048], prefix[1200];
  snprintf(prefix, sizeof prefix, "0::%s/", cgroup);
  read_file("/proc/self/cgroup", text, sizeof text);
  if (!strstr(text, prefix)) return false;
  snprintf(path, sizeof path, "/sys/fs/cgroup%s/memory.max", cgroup);
  read_file(path, text, sizeof text);
  return atol(text) == bytes;
}

static long count_kills(const char *cgroup) {
  char counter[1200] = "/proc/vmstat";
  if (cgroup) snprintf(counter, sizeof counter, "/sys/fs/cgroup%s/memory.events", cgroup);
  return read_figure(counter, "\noom_kill ");
}

static enum ending fill(const char *cgroup, long cap_bytes, long kills_before) {
  for (long taken = STEP_BYTES; taken <= cap_bytes; taken += STEP_BYTES) {
    if (cgroup && !is_limited_by(cgroup, cap_bytes)) return UNLIMITED;
    if (cgroup && read_figure("/proc/meminfo", "MemAvailable:") * 1024 < SPARED_BYTES) return CROWDED;
    if (!occupy(STEP_BYTES)) return FAILURE;
    if (count_kills(cgroup) != kills_before) return KILL;
  }
  return CAP;
}

/* Like fork. The child ends at its deadline, unless that is 0, or with its parent. */
int fork_filler(long milliseconds) {
  pid_t filler = fork();
  if (filler != 0) return filler;
  prctl(PR_SET_NAME, "oomlab-filler");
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
   So the victim is held while a reserve is freed and the filler ends. It goes on when this process exits. */
static enum ending fill_until_one_kill(const char *cgroup, long cap_bytes, long milliseconds) {
  long kills_before = count_kills(cgroup);
  if (kills_before < 0 || !write_file("/proc/self/oom_score_adj", "-1000")) return FAILURE;
  if (cgroup && !is_limited_by(cgroup, cap_bytes)) return UNLIMITED;
  void *reserve = map_resident(RESERVE_BYTES);
  if (!reserve || madvise(reserve, RESERVE_BYTES, MADV_DONTFORK) != 0) return FAILURE;
  for_each_process(stop_at_exit);
  pid_t filler = fork_filler(milliseconds);
  if (filler == 0) _exit(fill(cgroup, cap_bytes, kills_before));
  if (filler < 0) return FAILURE;

  int status = 0;
  pid_t first = waitpid(-1, &status, __WALL);
  /* Unlike munmap, this allocates nothing. */
  madvise(reserve, RESERVE_BYTES, MADV_DONTNEED);
  if (first != filler && kill(filler, SIGKILL) == 0) waitpid(filler, NULL, 0);
  if (count_kills(cgroup) != kills_before) return KILL;
  if (first != filler) return FAILURE;
  if (WIFSIGNALED(status)) return WTERMSIG(status) == SIGALRM ? DEADLINE : FAILURE;
  return WEXITSTATUS(status);
}

/* Fills the cgroup, whose limit must be the cap, or with no cgroup the whole machine.
   Returns why the filler stopped, once all its memory is free again. */
const char *squeeze(const char *cgroup, long cap_bytes, long milliseconds) {
  pid_t tracer = fork_filler(0);
  if (tracer == 0) _exit(fill_until_one_kill(cgroup, cap_bytes, milliseconds));
  int status;
  if (tracer < 0 || waitpid(tracer, &status, 0) < 0 || !WIFEXITED(status)) return ENDING_NAMES[FAILURE];
  return ENDING_NAMES[WEXITSTATUS(status)];
}
