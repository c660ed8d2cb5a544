/* The privileged helper. It takes one request a line on standard input and answers with
   data lines, each led by a space, and then "ok" or "error CAUSE". It decides nothing. */
#define _GNU_SOURCE
#include "stress.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static int kernel_log;

static void print_process(const char *pid) {
  char adj[16], name[64], cgroup[1024];
  long resident = resident_bytes(pid);
  if (resident < 0 || read_process_file(pid, "oom_score_adj", adj, sizeof adj) < 0 ||
      read_process_file(pid, "comm", name, sizeof name) < 0 || !read_cgroup(pid, cgroup, sizeof cgroup))
    return;
  printf(" %s\t%d\t%ld\t%s\t%.*s\n", pid, atoi(adj), resident, cgroup, (int)strcspn(name, "\n"), name);
}

static void kill_if_workload(const char *pid) {
  if (is_workload(pid)) kill(atoi(pid), SIGKILL);
}

/* Prints the records since the last call. EPIPE, which says that some were overwritten, is an error. */
static bool print_kernel_log(void) {
  char record[8192];
  ssize_t length;
  while ((length = read(kernel_log, record, sizeof record - 1)) > 0) {
    record[length] = '\0';
    printf(" %.*s\n", (int)strcspn(record, "\n"), record);
  }
  return errno == EAGAIN;
}

static bool print_file(const char *path) {
  static char text[65536];
  if (read_file(path, text, sizeof text) < 0) return false;
  for (char *line = strtok(text, "\n"); line; line = strtok(NULL, "\n")) printf(" %s\n", line);
  return true;
}

/* A limit of 0 is no limit, and a cgroup that is gone has -1 for each figure. */
static bool print_room(const char *cgroup) {
  return printf(" %.3f %.3f %ld %ld %ld %ld\n", read_clock(CLOCK_MONOTONIC), read_clock(CLOCK_REALTIME),
                read_cgroup_figure(cgroup, "memory.max", ""), read_cgroup_figure(cgroup, "memory.current", ""),
                read_cgroup_figure(cgroup, "memory.stat", "\ninactive_file "), read_cgroup_figure(cgroup, "memory.stat", "\nsock ")) > 0;
}

static bool answer(char *request) {
  char path[1024], value[64];
  int pid;
  long bytes, spared_bytes, milliseconds;
  if (strcmp(request, "processes\n") == 0) return for_each_process(print_process);
  if (strcmp(request, "end-workload\n") == 0) return for_each_process(kill_if_workload);
  if (strcmp(request, "log\n") == 0) return print_kernel_log();
  if (sscanf(request, "read %1023s", path) == 1) return print_file(path);
  if (sscanf(request, "room %1023s", path) == 1) return print_room(path);
  if (sscanf(request, "write %1023s %63s", path, value) == 2) return write_file(path, value);
  if (sscanf(request, "mkdir %1023s", path) == 1) return mkdir(path, 0755) == 0;
  if (sscanf(request, "rmdir %1023s", path) == 1) return rmdir(path) == 0 || errno == ENOENT || (errno == EBUSY && puts(" busy") > 0);
  if (sscanf(request, "block %ld", &bytes) == 1) return resize_block(bytes);
  if (sscanf(request, "fill %1023s %ld", path, &bytes) == 2) return fill_file(path, bytes);
  if (strncmp(request, "launch ", strlen("launch ")) == 0) return launch(request + strlen("launch "));
  if (sscanf(request, "grow %d %ld", &pid, &bytes) == 2 && pid > 0)
    return sigqueue(pid, SIGUSR1, (union sigval){.sival_ptr = (void *)bytes}) == 0;
  if (sscanf(request, "burst %d", &pid) == 1 && pid > 0) return kill(pid, SIGUSR2) == 0;
  if (sscanf(request, "pin %d", &pid) == 1) return pin_program(pid);
  int words = sscanf(request, "squeeze %ld %ld %ld %1023s", &bytes, &spared_bytes, &milliseconds, path);
  if (words >= 3 && milliseconds > 0)
    return printf(" %s\n", squeeze(words == 4 ? path : NULL, bytes, spared_bytes, milliseconds)) > 0;
  errno = EINVAL;
  return false;
}

void conclude_answer(bool succeeded) {
  if (succeeded) puts("ok");
  else printf("error %s\n", strerror(errno));
  fflush(stdout);
}

int serve(void) {
  kernel_log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (kernel_log < 0 || lseek(kernel_log, 0, SEEK_END) < 0) {
    perror("/dev/kmsg");
    return 1;
  }
  if (!write_file("/proc/self/oom_score_adj", "-1000")) {
    perror("cannot set a negative oom_score_adj");
    return 1;
  }
  signal(SIGPIPE, SIG_IGN);
  char *request = NULL;
  for (size_t capacity = 0; getline(&request, &capacity, stdin) > 0;) {
    while (waitpid(-1, NULL, WNOHANG) > 0) continue;
    conclude_answer(answer(request));
  }
  /* The host has gone, so nobody else will end the workload. */
  for_each_process(kill_if_workload);
  return 0;
}
