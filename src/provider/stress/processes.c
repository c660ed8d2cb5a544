#include "stress.h"

#include <ctype.h>
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

long read_process_file(const char *pid, const char *name, char *text, size_t capacity) {
  char path[320];
  snprintf(path, sizeof path, "/proc/%s/%s", pid, name);
  return read_file(path, text, capacity);
}

/* Its path in the unified hierarchy, which is empty if it has none. False if the process is gone. */
bool read_cgroup(const char *pid, char *cgroup, size_t capacity) {
  char text[2048];
  if (read_process_file(pid, "cgroup", text, sizeof text) < 0) return false;
  const char *unified = strstr(text, "0::");
  const char *path = unified ? unified + strlen("0::") : "";
  snprintf(cgroup, capacity, "%.*s", (int)strcspn(path, "\n"), path);
  return true;
}

bool for_each_process(void (*visit)(const char *pid)) {
  DIR *proc = opendir("/proc");
  if (!proc) return false;
  for (struct dirent *entry; (entry = readdir(proc));)
    if (isdigit(entry->d_name[0])) visit(entry->d_name);
  closedir(proc);
  return true;
}

bool is_workload(const char *pid) {
  static const char command[] = "/stress\0hold";
  char text[sizeof command + 1] = "";
  read_process_file(pid, "cmdline", text, sizeof text);
  return memcmp(text, command, sizeof command) == 0;
}

static const char *doomed_cgroup;
static int doomed_count;

static void kill_if_doomed(const char *pid) {
  char cgroup[1024], name[32];
  read_process_file(pid, "comm", name, sizeof name);
  if (!is_workload(pid) && strcmp(name, FILLER_NAME "\n") != 0) return;
  if (!read_cgroup(pid, cgroup, sizeof cgroup) || strncmp(cgroup, doomed_cgroup, strlen(doomed_cgroup)) != 0) return;
  if (resident_bytes(pid) >= 0 && kill(atoi(pid), SIGKILL) == 0) doomed_count++;
}

/* Sends SIGKILL to the workload's processes and the filler. Returns how many there were. */
int kill_stress_under(const char *cgroup) {
  doomed_cgroup = cgroup;
  doomed_count = 0;
  for_each_process(kill_if_doomed);
  return doomed_count;
}

/* Also waits until their sockets have closed. That comes after their memory is unmapped, which takes seconds for a TiB. */
void end_stress_under(const char *cgroup) {
  static const long ORDINARY_SOCKET_BYTES = 32 * MIB;
  for (double end = read_clock(CLOCK_MONOTONIC) + 60; read_clock(CLOCK_MONOTONIC) < end; usleep(10000))
    if (kill_stress_under(cgroup) == 0 && read_cgroup_figure(cgroup, "memory.stat", "\nsock ") < ORDINARY_SOCKET_BYTES) return;
}
