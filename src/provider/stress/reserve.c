/* Charges cgroups for memory that nobody allocates. It takes "reserve BYTES CGROUP", "check" and "release", and answers
   as the helper does. In a live trial the containers reserve by themselves: "follow BYTES" allows them that much, and
   "expect BYTES" announces a sudden step.
   For a node in a container it runs beside the node, and raises the container's limit by just what
   it reserves, so the bound on real memory never moves. It undoes all that when the host goes, when a holder dies,
   and when another program writes tcp_mem or the container's limit. */
#define _GNU_SOURCE
#include "stress.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MOST_HOLDERS 65536
static const int LOOK_INTERVAL_MICROSECONDS = 10000;
static const int MOST_LOOKS = 1000;
static const int WATCH_INTERVAL_MILLISECONDS = 100;
static const int FOLLOW_INTERVAL_MILLISECONDS = 10;
static const long FOLLOW_STEP_BYTES = 8 * MIB;
/* An announced step that makes no progress for this long is forgotten. */
static const double EXPECTED_SECONDS = 10;

/* Both are empty and 0 where the node is the whole machine. */
static char node_cgroup[1024];
static long node_limit_bytes;

static pid_t holders[MOST_HOLDERS];
static int holder_count;
static long reserved_bytes;
/* Why the present trial lost its reservation, or NULL. Such a trial gets no other reservation. */
static const char *loss;
/* How far the node's limit is raised now. */
static long raised_bytes;
static bool is_following;
static long expected_bytes, followed_bytes;
static double expected_at;

static bool bypasses_tcp_mem(void) { return access(BYPASS_PATH, F_OK) == 0; }

static bool set_node_limit(long extra_bytes) {
  raised_bytes = extra_bytes;
  return node_limit_bytes == 0 || write_cgroup_figure(node_cgroup, "memory.max", node_limit_bytes + extra_bytes);
}

/* A socket belongs to the cgroup in which it was made. The holder then leaves, so that no kill in there takes it. */
static bool hold_reservation(const char *cgroup, long bytes) {
  char own[1024];
  if (bypasses_tcp_mem() && (unshare(CLONE_NEWNET) != 0 || !write_file(BYPASS_PATH, "1"))) return false;
  return read_cgroup("self", own, sizeof own) && write_cgroup_figure(cgroup, "cgroup.procs", 0) &&
         reserve_in_sockets(bytes) && write_cgroup_figure(own, "cgroup.procs", 0);
}

static bool start_holder(const char *cgroup, long bytes) {
  int outcome[2], cause = ESRCH;
  if (pipe(outcome) != 0) return false;
  pid_t holder = fork();
  if (holder == 0) {
    prctl(PR_SET_NAME, "oomlab-holder");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    cause = hold_reservation(cgroup, bytes) ? 0 : errno;
    if (write(outcome[1], &cause, sizeof cause) > 0 && cause == 0)
      for (;;) pause();
    _exit(1);
  }
  close(outcome[1]);
  if (holder > 0) holders[holder_count++] = holder;
  bool holds = read(outcome[0], &cause, sizeof cause) == sizeof cause && cause == 0;
  close(outcome[0]);
  errno = cause;
  return holds;
}

static bool add_reservation(const char *cgroup_in_node, long bytes) {
  errno = ECANCELED;
  if (loss || holder_count == MOST_HOLDERS) return false;
  char cgroup[2048];
  snprintf(cgroup, sizeof cgroup, "%s%s", node_cgroup, cgroup_in_node);
  reserved_bytes += bytes;
  return (bypasses_tcp_mem() || claim_tcp_mem(reserved_bytes)) && set_node_limit(reserved_bytes) &&
         start_holder(cgroup, bytes);
}

/* Keeps the node's limit raised by what its containers have reserved, so that a kill opens no room for real pages. */
static bool follow_reservations(void) {
  if (!is_following || node_limit_bytes == 0) return true;
  long bytes = read_cgroup_figure(node_cgroup, "memory.stat", "\nsock ");
  double now = read_clock(CLOCK_MONOTONIC);
  if (bytes < 0) return false;
  if (bytes > followed_bytes) expected_bytes -= bytes - followed_bytes, expected_at = now;
  if (expected_bytes < 0 || now - expected_at > EXPECTED_SECONDS) expected_bytes = 0;
  followed_bytes = bytes;
  long wanted_bytes = bytes + expected_bytes < reserved_bytes ? bytes + expected_bytes : reserved_bytes;
  return labs(wanted_bytes - raised_bytes) < FOLLOW_STEP_BYTES || set_node_limit(wanted_bytes);
}

static bool start_following(long bytes) {
  reserved_bytes = bytes;
  is_following = true;
  expected_bytes = followed_bytes = 0;
  return bypasses_tcp_mem() || (claim_tcp_mem(bytes) && note_claimed_cgroup(node_cgroup));
}

static bool expect_step(long bytes) {
  if (!follow_reservations()) return false;
  if (bytes > expected_bytes) expected_bytes = bytes;
  expected_at = read_clock(CLOCK_MONOTONIC);
  return follow_reservations();
}

static bool is_node_within_limit(void) {
  return node_limit_bytes == 0 || read_cgroup_figure(node_cgroup, "memory.current", "") <= node_limit_bytes;
}

static void wait_until(bool (*is_done)(void)) {
  for (int looks = 0; looks < MOST_LOOKS && !is_done(); looks++) usleep(LOOK_INTERVAL_MICROSECONDS);
}

/* In any other order, processes could grow into the freed charge, the node would be killed, or TCP would starve. */
static bool undo_reservations(void) {
  /* A process that has been sent SIGKILL grows no further, so the holders need not wait for its slow exit. */
  kill_stress_under(node_cgroup);
  for (int index = 0; index < holder_count; index++) kill(holders[index], SIGKILL);
  while (wait(NULL) > 0) continue;
  end_stress_under(node_cgroup);
  is_following = false;
  holder_count = 0;
  reserved_bytes = 0;
  wait_until(is_node_within_limit);
  /* The node's container may have been removed. */
  bool is_lowered = set_node_limit(0) || errno == ENOENT || errno == ENODEV;
  return claim_tcp_mem(0) && is_lowered;
}

static bool release(void) { return reserved_bytes == 0 ? claim_tcp_mem(0) : undo_reservations(); }

static bool has_holder_died(void) {
  siginfo_t child = {0};
  return waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0 && child.si_pid != 0;
}

/* The kernel rounds a limit down to whole pages. */
static bool was_node_limit_overwritten(void) {
  long limit_bytes = node_limit_bytes > 0 ? read_cgroup_figure(node_cgroup, "memory.max", "") : -1;
  return limit_bytes >= 0 && labs(node_limit_bytes + raised_bytes - limit_bytes) >= sysconf(_SC_PAGESIZE);
}

static void release_if_disturbed(void) {
  if (reserved_bytes == 0) return;
  if (was_tcp_mem_overwritten()) loss = "another program wrote net.ipv4.tcp_mem";
  else if (was_node_limit_overwritten()) loss = "another program, such as systemd in a daemon-reload, reset the node's memory limit";
  else if (has_holder_died()) loss = "a process that held reserved memory was killed";
  if (loss) release();
}

static bool answer(const char *request) {
  char cgroup[1024];
  long bytes;
  if (sscanf(request, "reserve %ld %1023s", &bytes, cgroup) == 2 && bytes > 0) {
    if (add_reservation(cgroup, bytes)) return true;
    int cause = errno;
    release();
    if (!loss) loss = strerror(cause);
    errno = cause;
    return false;
  }
  errno = ECANCELED;
  if (sscanf(request, "follow %ld", &bytes) == 1) return !loss && bytes > 0 && start_following(bytes);
  if (sscanf(request, "expect %ld", &bytes) == 1) return !loss && is_following && expect_step(bytes);
  if (strcmp(request, "check\n") == 0) return !loss || printf(" %s\n", loss) > 0;
  errno = EINVAL;
  if (strcmp(request, "release\n") != 0) return false;
  loss = NULL;
  return release();
}

/* The guard outlives the reserver's container, by moving to the cgroup of the engine's process 1. If the returned pipe
   closes with nothing written to it, the reserver and its holders were killed, and the guard undoes their work. */
static int start_guard(void) {
  int ends[2];
  if (pipe(ends) != 0) return -1;
  if (fork() == 0) {
    char cgroup[1024], byte;
    if (read_cgroup("1", cgroup, sizeof cgroup)) write_cgroup_figure(cgroup, "cgroup.procs", 0);
    if (daemon(0, 0) != 0) _exit(1);
    prctl(PR_SET_NAME, "oomlab-guard");
    close(ends[1]);
    _exit(read(ends[0], &byte, 1) == 0 && !undo_reservations());
  }
  wait(NULL);
  close(ends[0]);
  return ends[1];
}

/* The node's process 1 may have moved below its container's cgroup, whose name has the container's id. */
static bool find_node(const char *pid, const char *container_id) {
  char *id = read_cgroup(pid, node_cgroup, sizeof node_cgroup) ? strstr(node_cgroup, container_id) : NULL;
  if (!id) return false;
  id[strcspn(id, "/")] = '\0';
  node_limit_bytes = read_cgroup_figure(node_cgroup, "memory.max", "");
  return node_limit_bytes > 0;
}

static int watch_signals(void) {
  static const int WATCHED[] = {SIGCHLD, SIGTERM, SIGINT, SIGHUP};
  sigset_t signals;
  sigemptyset(&signals);
  for (size_t index = 0; index < COUNT_OF(WATCHED); index++) sigaddset(&signals, WATCHED[index]);
  sigprocmask(SIG_BLOCK, &signals, NULL);
  signal(SIGPIPE, SIG_IGN);
  return signalfd(-1, &signals, 0);
}

int reserve(const char *node_pid, const char *container_id) {
  if (node_pid && !find_node(node_pid, container_id)) {
    fputs("cannot find the limit of the node's container\n", stderr);
    return 1;
  }
  write_file("/proc/self/oom_score_adj", "-1000");
  int guard = node_pid ? start_guard() : -1;
  /* poll cannot see a request that is already in a buffer. */
  setvbuf(stdin, NULL, _IONBF, 0);
  struct pollfd sources[] = {{.fd = watch_signals(), .events = POLLIN}, {.fd = STDIN_FILENO, .events = POLLIN}};
  for (double heard_at = read_clock(CLOCK_MONOTONIC), watched_at = 0;;) {
    int interval = is_following && node_limit_bytes > 0 ? FOLLOW_INTERVAL_MILLISECONDS : WATCH_INTERVAL_MILLISECONDS;
    int ready = poll(sources, 2, reserved_bytes > 0 ? interval : -1);
    double now = read_clock(CLOCK_MONOTONIC);
    if (ready > 0) heard_at = now;
    if (ready < 0 || now - heard_at > ABANDONED_AFTER_SECONDS) break;
    /* Following writes the node's limit, which would hide another program's write. */
    if (ready > 0 || now - watched_at >= WATCH_INTERVAL_MILLISECONDS / 2000.0) release_if_disturbed(), watched_at = now;
    else if (was_node_limit_overwritten()) continue;
    follow_reservations();
    struct signalfd_siginfo received;
    char request[2048];
    if (sources[0].revents && (read(sources[0].fd, &received, sizeof received) < 0 || received.ssi_signo != SIGCHLD)) break;
    if (!sources[1].revents) continue;
    if (!fgets(request, sizeof request, stdin)) break;
    conclude_answer(answer(request));
  }
  if (!release()) {
    perror("cannot restore tcp_mem or the node's limit");
    return 1;
  }
  return guard >= 0 && write(guard, "", 1) < 0;
}
