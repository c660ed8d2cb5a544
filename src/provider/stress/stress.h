#ifndef OOMLAB_STRESS_H
#define OOMLAB_STRESS_H

#include <stdbool.h>
#include <stddef.h>

#define MIB (1024L * 1024L)
#define HUGE_PAGE_BYTES (2 * MIB)

/* memory.c */
void *map_resident(long bytes);
bool occupy(long bytes);
bool occupy_aliased(long bytes);
bool pin_program(int pid);
long resident_bytes(const char *pid);

/* files.c */
long read_file(const char *path, char *text, size_t capacity);
long read_figure(const char *path, const char *key);
bool write_file(const char *path, const char *text);

/* processes.c */
long read_process_file(const char *pid, const char *name, char *text, size_t capacity);
bool for_each_process(void (*visit)(const char *pid));
bool is_workload(const char *pid);

/* pressure.c */
bool start_pressure(long held_available_bytes, long cap_bytes, long milliseconds);
bool stop_pressure(void);

/* filler.c */
int fork_filler(long milliseconds);
const char *squeeze(const char *cgroup, long cap_bytes, long milliseconds);

int hold(int count, char **specs);
int probe(void);
int serve(void);

#endif
