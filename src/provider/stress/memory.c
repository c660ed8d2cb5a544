#define _GNU_SOURCE
#include "stress.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#ifndef SO_RESERVE_MEM
#define SO_RESERVE_MEM 73
#endif

/* On a tmpfs with huge pages, whatever the kernel's default for shared memory. Small pages would need real page tables. */
static const char BLOCK_PATH[] = "/huge/block";

/* Returns NULL on failure. */
void *map_resident(long bytes) {
  long page = sysconf(_SC_PAGESIZE);
  void *block = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (block == MAP_FAILED) return NULL;
  madvise(block, bytes, MADV_HUGEPAGE);
  /* Not zero: under pressure the kernel may take zero-filled parts of a huge page back. */
  for (long offset = 0; offset < bytes; offset += page) ((volatile char *)block)[offset] = 1;
  return block;
}

/* Makes that much more anonymous memory resident, for the life of the process. */
bool occupy(long bytes) {
  bytes -= bytes % sysconf(_SC_PAGESIZE);
  return bytes <= 0 || map_resident(bytes);
}

static long huge_shared_bytes(void) { return read_figure("/proc/self/smaps_rollup", "ShmemPmdMapped:") * 1024; }

/* Makes the one block that all aliased processes map. The caller's cgroup pays for it, and theirs do not.
   It fails with ENOMEM unless the whole block is in huge pages. */
bool resize_block(long bytes) {
  if (bytes == 0) return unlink(BLOCK_PATH) == 0 || errno == ENOENT;
  int block = open(BLOCK_PATH, O_CREAT | O_RDWR, 0644);
  if (block < 0) return false;
  char *pages = ftruncate(block, bytes) == 0 ? mmap(NULL, bytes, PROT_READ, MAP_SHARED, block, 0) : MAP_FAILED;
  close(block);
  if (pages == MAP_FAILED) return false;
  long huge_bytes_before = huge_shared_bytes();
  /* By default, the kernel compacts memory for a huge page only where it was advised to. */
  madvise(pages, bytes, MADV_HUGEPAGE);
  for (long offset = 0; offset < bytes; offset += HUGE_PAGE_BYTES) ((volatile char *)pages)[offset];
  bool is_huge = huge_shared_bytes() - huge_bytes_before >= bytes;
  munmap(pages, bytes);
  if (!is_huge) unlink(BLOCK_PATH);
  errno = ENOMEM;
  return is_huge;
}

/* Takes memory in a tmpfs without touching it, so the memory costs the host nothing. */
bool fill_file(const char *path, long bytes) {
  int file = open(path, O_CREAT | O_RDWR, 0644);
  return file >= 0 && (bytes == 0 || fallocate(file, 0, 0, bytes) == 0) && close(file) == 0;
}

/* Maps the block over and over. The kernel counts every mapping as resident, though cgroups do not. */
bool occupy_aliased(long bytes) {
  int block = open(BLOCK_PATH, O_RDONLY);
  long block_bytes = block < 0 ? 0 : lseek(block, 0, SEEK_END);
  if (block_bytes <= 0) return false;
  for (bytes -= bytes % sysconf(_SC_PAGESIZE); bytes > 0; bytes -= block_bytes) {
    long length = bytes < block_bytes ? bytes : block_bytes;
    if (mmap(NULL, length, PROT_READ, MAP_SHARED | MAP_POPULATE, block, 0) == MAP_FAILED) return false;
  }
  return close(block) == 0;
}

/* Before Linux 6.2 a process holds back the counts of its last 64 faults, until it unmaps something. */
long own_resident_bytes(void) {
  long page = sysconf(_SC_PAGESIZE);
  munmap(map_resident(page), page);
  return resident_bytes("self");
}

/* Raises what one socket reserves, and charges its cgroup for the difference. */
bool reserve_in_socket(int socket, int total_bytes) {
  return setsockopt(socket, SOL_SOCKET, SO_RESERVE_MEM, &total_bytes, sizeof total_bytes) == 0;
}

/* Charges the caller's present cgroup, for the life of the process, without allocating. It never causes an OOM kill. */
bool reserve_in_sockets(long bytes) {
  struct rlimit files;
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur += bytes / SOCKET_BYTES + 1;
  if (files.rlim_max < files.rlim_cur) files.rlim_max = files.rlim_cur;
  if (setrlimit(RLIMIT_NOFILE, &files) != 0) return false;
  for (; bytes > 0; bytes -= SOCKET_BYTES) {
    int length = bytes < SOCKET_BYTES ? bytes : SOCKET_BYTES;
    int unconnected = socket(AF_INET, SOCK_STREAM, 0);
    if (unconnected < 0 || !reserve_in_socket(unconnected, length)) return false;
  }
  return true;
}

/* Keeps the program that a process runs in memory, for the life of the caller. */
bool pin_program(int pid) {
  char path[64];
  snprintf(path, sizeof path, "/proc/%d/exe", pid);
  int file = open(path, O_RDONLY);
  if (file < 0) return false;
  long size = lseek(file, 0, SEEK_END);
  void *program = mmap(NULL, size, PROT_READ, MAP_SHARED, file, 0);
  close(file);
  return program != MAP_FAILED && mlock(program, size) == 0;
}

/* Returns -1 for a kernel thread, a zombie or a process that is gone. */
long resident_bytes(const char *pid) {
  char path[300], text[128];
  long mapped, resident;
  snprintf(path, sizeof path, "/proc/%s/statm", pid);
  read_file(path, text, sizeof text);
  if (sscanf(text, "%ld %ld", &mapped, &resident) != 2 || mapped == 0) return -1;
  return resident * sysconf(_SC_PAGESIZE);
}
