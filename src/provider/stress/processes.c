#include "stress.h"

#include <ctype.h>
#include <dirent.h>
#include <stdio.h>
#include <string.h>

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
