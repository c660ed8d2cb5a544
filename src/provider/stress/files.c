#include "stress.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* Returns the length read, or -1. The text is always terminated. */
long read_file(const char *path, char *text, size_t capacity) {
  text[0] = '\0';
  int file = open(path, O_RDONLY);
  if (file < 0) return -1;
  size_t length = 0;
  ssize_t got;
  while ((got = read(file, text + length, capacity - 1 - length)) > 0) length += got;
  close(file);
  text[length] = '\0';
  return got < 0 ? -1 : (long)length;
}

/* The number after a key, or -1. */
long read_figure(const char *path, const char *key) {
  static char text[16384];
  read_file(path, text, sizeof text);
  const char *found = strstr(text, key);
  return found ? atol(found + strlen(key)) : -1;
}

/* A limit of "max" reads as 0. */
long read_cgroup_figure(const char *cgroup, const char *name, const char *key) {
  char path[2400];
  snprintf(path, sizeof path, "/sys/fs/cgroup%s/%s", cgroup, name);
  return read_figure(path, key);
}

bool write_file(const char *path, const char *text) {
  int file = open(path, O_WRONLY);
  if (file < 0) return false;
  bool written = write(file, text, strlen(text)) >= 0;
  close(file);
  return written;
}

bool write_cgroup_figure(const char *cgroup, const char *name, long figure) {
  char path[2400], text[32];
  snprintf(path, sizeof path, "/sys/fs/cgroup%s/%s", cgroup, name);
  snprintf(text, sizeof text, "%ld", figure);
  return write_file(path, text);
}

/* In seconds. */
double read_clock(int clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec + now.tv_nsec / 1e9;
}

/* Makes a folder and locks it with flock. Its last user removes the folder, so a lock that was waited for is checked. */
DIR *lock_records(const char *path, int operation) {
  for (;;) {
    if (mkdir(path, 0700) != 0 && errno != EEXIST) return NULL;
    DIR *records = opendir(path);
    if (!records && errno == ENOENT) continue;
    if (!records) return NULL;
    struct stat locked, named;
    bool is_locked = flock(dirfd(records), operation) == 0;
    if (is_locked && fstat(dirfd(records), &locked) == 0 && stat(path, &named) == 0 && locked.st_ino == named.st_ino)
      return records;
    closedir(records);
    if (!is_locked) return NULL;
  }
}
