/* die-with-parent PARENT_PID PROGRAM ARGUMENT...: runs a program under process settings that Node cannot make. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

int main(int argc, char **argv) {
  if (argc < 3) return 2;
  /* It ends with its parent, even one that is killed with SIGKILL. */
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != atoi(argv[1])) return 1;
  /* A large guest touches its memory sparsely; huge host pages would multiply what that costs. */
  prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
  /* Should the host run short all the same, the user's own programs come last. */
  FILE *adj = fopen("/proc/self/oom_score_adj", "w");
  if (adj) {
    fputs("1000", adj);
    fclose(adj);
  }
  execvp(argv[2], argv + 2);
  perror(argv[2]);
  return 127;
}
