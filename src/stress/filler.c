/* The filler stands for the rest of a busy node. The kernel cannot kill it, so it
   stops by itself: at the first kill, at its byte cap or at its deadline. */
#define _GNU_SOURCE
#include "stress.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum ending { FAILURE, KILL, CAP, UNLIMITED, CROWDED, ENDING_COUNT };
static const char *const ENDING_NAMES[ENDING_COUNT] = {"failure", "kill", "cap", "unlimited", "crowded"};

/* One huge page. The step that causes a kill is the last, so it must not be large enough for two. */
static const long STEP_BYTES = HUGE_PAGE_BYTES;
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

static enum ending fill(const char *cgroup, long cap_bytes) {
  char counter[1200] = "/proc/vmstat";
  if (cgroup) snprintf(counter, sizeof counter, "/sys/fs/cgroup%s/memory.events", cgroup);
  long kills_before = read_figure(counter, "\noom_kill ");
  if (kills_before < 0 || !write_file("/proc/self/oom_score_adj", "-1000")) return FAILURE;
  for (long taken = STEP_BYTES; taken <= cap_bytes; taken += STEP_BYTES) {
    if (cgroup && !is_limited_by(cgroup, cap_bytes)) return UNLIMITED;
    if (cgroup && read_figure("/proc/meminfo", "MemAvailable:") * 1024 < SPARED_BYTES) return CROWDED;
    if (!occupy(STEP_BYTES)) return FAILURE;
    if (read_figure(counter, "\noom_kill ") != kills_before) return KILL;
  }
  return CAP;
}

/* Like fork. The child ends at its deadline, or with the helper. */
int fork_filler(long milliseconds) {
  pid_t filler = fork();
  if (filler != 0) return filler;
  prctl(PR_SET_NAME, "oomlab-filler");
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  struct itimerval deadline = {.it_value = {milliseconds / 1000, milliseconds % 1000 * 1000}};
  setitimer(ITIMER_REAL, &deadline, NULL);
  return 0;
}

/* Fills the cgroup, whose limit must be the cap, or with no cgroup the whole machine.
   Returns why the filler stopped, once all its memory is free again. */
const char *squeeze(const char *cgroup, long cap_bytes, long milliseconds) {
  pid_t filler = fork_filler(milliseconds);
  if (filler == 0) _exit(fill(cgroup, cap_bytes));
  int status;
  if (filler < 0 || waitpid(filler, &status, 0) < 0) return ENDING_NAMES[FAILURE];
  if (WIFSIGNALED(status)) return WTERMSIG(status) == SIGALRM ? "deadline" : ENDING_NAMES[FAILURE];
  return ENDING_NAMES[WEXITSTATUS(status)];
}
