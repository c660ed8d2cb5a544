/* The one program that runs inside pods. It is C because a runtime's own memory
   and threads would end up in the figures under test. */
#include "stress.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

static int idle(void) {
  sigset_t stop;
  sigemptyset(&stop);
  sigaddset(&stop, SIGTERM);
  sigaddset(&stop, SIGINT);
  sigprocmask(SIG_BLOCK, &stop, NULL);
  int received;
  return sigwait(&stop, &received);
}

int main(int argc, char **argv) {
  const char *mode = argc > 1 ? argv[1] : "idle";
  if (strcmp(mode, "idle") == 0) return idle();
  if (strcmp(mode, "done") == 0) return 0;
  if (strcmp(mode, "probe") == 0) return probe();
  if (strcmp(mode, "serve") == 0) return serve();
  if (strcmp(mode, "reserve") == 0) return argc > 3 ? reserve(argv[2], argv[3]) : reserve(NULL, NULL);
  if (strcmp(mode, "hold") == 0 && argc > 2) return hold(argc - 2, argv + 2);
  fputs("usage: stress idle | done | probe | serve | reserve [NODE_PID CONTAINER_ID] | hold NAME:BYTES:BURST_BYTES...\n", stderr);
  return 2;
}
