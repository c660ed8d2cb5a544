#define _GNU_SOURCE
#include "stress.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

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

/* Maps one small block over and over. The kernel counts every mapping as resident, though cgroups do not. */
bool occupy_aliased(long bytes) {
  static const long BLOCK_BYTES = 32 * MIB;
  static int block = -1;
  if (block < 0 && ((block = memfd_create("block", 0)) < 0 || ftruncate(block, BLOCK_BYTES) != 0)) return false;
  for (; bytes > 0; bytes -= BLOCK_BYTES) {
    long length = bytes < BLOCK_BYTES ? bytes : BLOCK_BYTES;
    if (mmap(NULL, length, PROT_READ, MAP_SHARED | MAP_POPULATE, block, 0) == MAP_FAILED) return false;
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
