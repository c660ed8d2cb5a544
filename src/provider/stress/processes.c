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
