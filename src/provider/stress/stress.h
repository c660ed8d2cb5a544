#ifndef OOMLAB_STRESS_H
#define OOMLAB_STRESS_H

#include <dirent.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define MIB (1024L * 1024L)
#define HUGE_PAGE_BYTES (2 * MIB)
/* The most that one socket can reserve. */
#define SOCKET_BYTES (1024 * MIB)
#define FILLER_NAME "oomlab-filler"
/* Only a pod on a node that can hang has this file. */
#define PROGRAM_PATH "/program"
#define TCP_MEM_PATH "/proc/sys/net/ipv4/tcp_mem"
/* On recent kernels, it exempts the sockets of one network namespace from tcp_mem. */
#define BYPASS_PATH "/proc/sys/net/core/bypass_prot_mem"
/* Only root can write there, every container that sees process 1 sees the same, and a reboot empties it. */
#define RECORDS_PARENT "/proc/1/root/run"
/* A process that nobody has spoken to for this long has been abandoned. */
#define ABANDONED_AFTER_SECONDS 3600

/* One process of a workload container. */
struct process {
  char name[16];
  long steady_bytes, burst_bytes;
  /* It is aliased up to this size, and real beyond. Both may be 0. */
  long aliased_bytes, burst_bytes_per_second;
  /* Only in a live trial: the size of each worker that it adds, and how much of itself it shares with other processes. */
  long worker_bytes, uncharged_bytes;
  /* What it may still touch, whatever its resident size seems to be. */
  long real_bytes_left;
};

/* memory.c */
void *map_resident(long bytes);
bool occupy(long bytes);
bool resize_block(long bytes);
bool fill_file(const char *path, long bytes);
bool occupy_aliased(long bytes);
long own_resident_bytes(void);
bool reserve_in_socket(int socket, int total_bytes);
bool reserve_in_sockets(long bytes);
bool pin_program(int pid);
long resident_bytes(const char *pid);

/* files.c */
long read_file(const char *path, char *text, size_t capacity);
long read_figure(const char *path, const char *key);
long read_cgroup_figure(const char *cgroup, const char *name, const char *key);
bool write_file(const char *path, const char *text);
bool write_cgroup_figure(const char *cgroup, const char *name, long figure);
double read_clock(int clock);
DIR *lock_records(const char *path, int operation);

/* processes.c */
long read_process_file(const char *pid, const char *name, char *text, size_t capacity);
bool read_cgroup(const char *pid, char *cgroup, size_t capacity);
bool for_each_process(void (*visit)(const char *pid));
bool is_workload(const char *pid);
int kill_stress_under(const char *cgroup);
void end_stress_under(const char *cgroup);

/* tcp_mem.c */
bool claim_tcp_mem(long bytes);
bool note_claimed_cgroup(const char *cgroup);
bool was_tcp_mem_overwritten(void);

/* sysctls.c */
bool record_sysctls(void);
bool restore_sysctls(void);

/* filler.c */
const char *squeeze(const char *cgroup, long cap_bytes, long spared_bytes, long milliseconds);

/* live.c */
int hold_live(struct process *process, const sigset_t *orders);

/* paged.c */
int hold_paged(struct process *process, const sigset_t *orders);

/* launch.c */
bool launch(char *words);

/* serve.c */
void conclude_answer(bool succeeded);

int hold(int count, char **specs);
int probe(void);
int reserve(const char *node_pid, const char *container_id);
int serve(void);

#endif
