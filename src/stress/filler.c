/* The filler stands for the rest of a busy node. The kernel cannot kill it, so it
   stops by itself: at the first kill, at its byte cap or at its deadline. */
#define _GNU_SOURCE
#include "stress.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STOPPED_AT_KILL = 10, STOPPED_AT_CAP, CANNOT_RUN };

/* One huge page. The step that causes a kill is the last, so it must not be large enough for two. */
static const long STEP_BYTES = 2 * MIB;

static long kill_count(const char *counter_path) {
  static const char key[] = "\noom_kill ";
  static char text[16384];
  read_file(counter_path, text, sizeof text);
  const char *line = strstr(text, key);
  return line ? atol(line + strlen(key)) : -1;
}

static int fill(const char *counter_path, long cap_bytes) {
  long kills_before = kill_count(counter_path);
  if (kills_before < 0 || !write_file("/proc/self/oom_score_adj", "-1000")) return CANNOT_RUN;
  for (long taken = STEP_BYTES; taken <= cap_bytes; taken += STEP_BYTES) {
    if (!occupy(STEP_BYTES)) return CANNOT_RUN;
    if (kill_count(counter_path) != kills_before) return STOPPED_AT_KILL;
  }
  return STOPPED_AT_CAP;
}

/* Returns why the filler stopped, once all its memory is free again. */
const char *squeeze(const char *counter_path, long cap_bytes, unsigned seconds) {
  pid_t filler = fork();
  if (filler == 0) {
    prctl(PR_SET_NAME, "oomlab-filler");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    alarm(seconds);
    _exit(fill(counter_path, cap_bytes));
  }
  int status;
  if (filler < 0 || waitpid(filler, &status, 0) < 0) return "failure";
  if (WIFSIGNALED(status)) return WTERMSIG(status) == SIGALRM ? "deadline" : "failure";
  if (WEXITSTATUS(status) == STOPPED_AT_KILL) return "kill";
  return WEXITSTATUS(status) == STOPPED_AT_CAP ? "cap" : "failure";
}
