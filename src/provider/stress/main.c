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

/* Records the engine's sysctls, says "ok", and keeps other runs from restoring them until its input ends. */
static int record_engine(void) {
  conclude_answer(claim_tcp_mem(0) && record_sysctls());
  while (getchar() != EOF) continue;
  return 0;
}

/* Undoes what finished or killed runs changed in the engine's kernel. */
static int restore_engine(void) {
  long pages_before = read_figure(TCP_MEM_PATH, "");
  if (!claim_tcp_mem(0) || !restore_sysctls()) {
    perror("cannot restore the engine's sysctls");
    return 1;
  }
  if (read_figure(TCP_MEM_PATH, "") < pages_before) puts("restored net.ipv4.tcp_mem");
  return 0;
}

int main(int argc, char **argv) {
  const char *mode = argc > 1 ? argv[1] : "idle";
  if (strcmp(mode, "idle") == 0) return idle();
  if (strcmp(mode, "done") == 0) return 0;
  if (strcmp(mode, "probe") == 0) return probe();
  if (strcmp(mode, "serve") == 0) return serve();
  if (strcmp(mode, "record") == 0) return record_engine();
  if (strcmp(mode, "restore") == 0) return restore_engine();
  if (strcmp(mode, "reserve") == 0) return argc > 3 ? reserve(argv[2], argv[3]) : reserve(NULL, NULL);
  if (strcmp(mode, "hold") == 0 && argc > 2) return hold(argc - 2, argv + 2);
  fputs("usage: stress idle | done | probe | serve | record | restore | reserve [NODE_PID CONTAINER_ID] | hold NAME:BYTES:BURST_BYTES...\n", stderr);
  return 2;
}
