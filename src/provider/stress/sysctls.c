/* A kubelet writes six sysctls as it starts. In a kind node, those are the sysctls of the engine's own kernel.
   Their earlier values are recorded before a node starts, and restored once no kubelet needs them. */
#define _GNU_SOURCE
#include "stress.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

static const char RECORDS[] = RECORDS_PARENT "/oomlab-sysctls";

static const struct {
  const char *name, *path;
  long kubelet_value;
} SYSCTLS[] = {
    {"kernel.panic", "/proc/sys/kernel/panic", 10},
    {"kernel.panic_on_oops", "/proc/sys/kernel/panic_on_oops", 1},
    {"kernel.keys.root_maxkeys", "/proc/sys/kernel/keys/root_maxkeys", 1000000},
    {"kernel.keys.root_maxbytes", "/proc/sys/kernel/keys/root_maxbytes", 25000000},
    {"vm.overcommit_memory", "/proc/sys/vm/overcommit_memory", 1},
    {"vm.panic_on_oom", "/proc/sys/vm/panic_on_oom", 0},
};

static bool is_kubelet_running;

/* k3s and MicroK8s run their kubelet inside a program of their own. */
static void look_for_kubelet(const char *pid) {
  char name[32];
  read_process_file(pid, "comm", name, sizeof name);
  bool is_kubelet = strcmp(name, "kubelet\n") == 0 || strcmp(name, "kubelite\n") == 0 || strncmp(name, "k3s", 3) == 0;
  if (is_kubelet && resident_bytes(pid) >= 0) is_kubelet_running = true;
}

/* The shared lock lasts as long as this process, and keeps other runs from restoring before this run's kubelet starts. */
bool record_sysctls(void) {
  DIR *records = lock_records(RECORDS, LOCK_SH);
  if (!records) return false;
  for (size_t index = 0; index < COUNT_OF(SYSCTLS); index++) {
    char value[32];
    if (read_file(SYSCTLS[index].path, value, sizeof value) < 0 || atol(value) == SYSCTLS[index].kubelet_value) continue;
    unlinkat(dirfd(records), SYSCTLS[index].name, 0);
    if (symlinkat(value, dirfd(records), SYSCTLS[index].name) != 0 && errno != EEXIST) return false;
  }
  return true;
}

/* Prints "restored NAME" for each sysctl that it restores, and "kept NAME" for each that a kubelet still needs. */
bool restore_sysctls(void) {
  if (access(RECORDS, F_OK) != 0) return true;
  DIR *records = lock_records(RECORDS, LOCK_EX | LOCK_NB);
  if (!records) return errno == EWOULDBLOCK;
  for_each_process(look_for_kubelet);
  for (size_t index = 0; index < COUNT_OF(SYSCTLS); index++) {
    char value[32] = "";
    if (readlinkat(dirfd(records), SYSCTLS[index].name, value, sizeof value - 1) < 0) continue;
    /* Any other value was written by somebody else, and stays. */
    if (read_figure(SYSCTLS[index].path, "") == SYSCTLS[index].kubelet_value) {
      if (!is_kubelet_running && !write_file(SYSCTLS[index].path, value)) return false;
      printf("%s %s\n", is_kubelet_running ? "kept" : "restored", SYSCTLS[index].name);
      if (is_kubelet_running) continue;
    }
    unlinkat(dirfd(records), SYSCTLS[index].name, 0);
  }
  rmdir(RECORDS);
  return closedir(records) == 0;
}
