/* Starts a container's processes where no runtime does. */
#define _GNU_SOURCE
#include "stress.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int run_hold(const char *adj, char *specs) {
  char **words = calloc(strlen(specs) + 3, sizeof *words);
  if (!words || !write_file("/proc/self/oom_score_adj", adj)) return 1;
  int count = 0;
  words[count++] = "/stress";
  words[count++] = "hold";
  while ((words[count] = strsep(&specs, " "))) count++;
  /* These are the helper's line to the host. */
  close(STDIN_FILENO);
  close(STDOUT_FILENO);
  return execv(words[0], words);
}

/* Takes "CGROUP_FOLDER OOM_SCORE_ADJ container|host SPEC...". A container's first process is process 1 of a new namespace. */
bool launch(char *words) {
  words[strcspn(words, "\n")] = '\0';
  const char *folder = strsep(&words, " "), *adj = strsep(&words, " "), *kind = strsep(&words, " ");
  errno = EINVAL;
  int cgroup = words ? open(folder, O_RDONLY | O_CLOEXEC) : -1;
  if (cgroup < 0) return false;
  /* Moving a process into a cgroup afterwards would wait for every CPU. */
  struct clone_args settings = {.flags = CLONE_INTO_CGROUP, .cgroup = cgroup, .exit_signal = SIGCHLD};
  if (strcmp(kind, "container") == 0) settings.flags |= CLONE_NEWPID;
  long child = syscall(SYS_clone3, &settings, sizeof settings);
  if (child == 0) _exit(run_hold(adj, words));
  close(cgroup);
  return child > 0;
}
