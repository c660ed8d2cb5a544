/* A reservation counts against net.ipv4.tcp_mem, which the whole kernel shares. Under one lock, it is always set to
   its recorded original value plus the live claims. Other programs thus keep their headroom, and runs cannot race. */
#define _GNU_SOURCE
#include "stress.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static const char ORIGINAL[] = TCP_MEM_RECORDS "/original";
static const char CLAIM_PREFIX[] = "claim-";

/* A claim is a file whose size is its number of pages. It lives while any process has it locked, children too. */
static int own_claim = -1;

/* The last user removes the folder, so one that was waited for may be gone. */
static DIR *lock_records(void) {
  for (;;) {
    if (mkdir(TCP_MEM_RECORDS, 0700) != 0 && errno != EEXIST) return NULL;
    DIR *records = opendir(TCP_MEM_RECORDS);
    if (!records && errno == ENOENT) continue;
    if (!records) return NULL;
    struct stat locked, named;
    if (flock(dirfd(records), LOCK_EX) == 0 && fstat(dirfd(records), &locked) == 0 &&
        stat(TCP_MEM_RECORDS, &named) == 0 && locked.st_ino == named.st_ino)
      return records;
    closedir(records);
  }
}

static bool record_own_claim(long pages) {
  if (pages == 0) {
    if (own_claim >= 0) close(own_claim);
    own_claim = -1;
    return true;
  }
  char path[] = TCP_MEM_RECORDS "/claim-XXXXXX";
  if (own_claim < 0) own_claim = mkstemp(path);
  return own_claim >= 0 && flock(own_claim, LOCK_EX) == 0 && ftruncate(own_claim, pages) == 0;
}

/* Removes the dead ones. */
static long sum_live_claims(DIR *records) {
  long pages = 0;
  rewinddir(records);
  for (struct dirent *entry; (entry = readdir(records));) {
    if (strncmp(entry->d_name, CLAIM_PREFIX, strlen(CLAIM_PREFIX)) != 0) continue;
    int claim = openat(dirfd(records), entry->d_name, O_RDONLY);
    if (flock(claim, LOCK_EX | LOCK_NB) == 0) unlinkat(dirfd(records), entry->d_name, 0);
    else pages += lseek(claim, 0, SEEK_END);
    close(claim);
  }
  return pages;
}

/* The record is a link's text, which appears whole or not at all. */
static bool write_original_plus(long pages) {
  char text[128] = "";
  if (readlink(ORIGINAL, text, sizeof text - 1) < 0) {
    if (pages == 0) return true;
    if (read_file(TCP_MEM_PATH, text, sizeof text) < 0 || symlink(text, ORIGINAL) != 0) return false;
  }
  long low, pressure, high;
  if (sscanf(text, "%ld %ld %ld", &low, &pressure, &high) != 3) return false;
  snprintf(text, sizeof text, "%ld %ld %ld", low + pages, pressure + pages, high + pages);
  return write_file(TCP_MEM_PATH, text) && (pages > 0 || unlink(ORIGINAL) == 0);
}

/* Sets this process's claim. With 0, it also undoes what dead processes left. */
bool claim_tcp_mem(long bytes) {
  if (bytes == 0 && access(TCP_MEM_RECORDS, F_OK) != 0) return true;
  DIR *records = lock_records();
  if (!records) return false;
  long page = sysconf(_SC_PAGESIZE);
  bool written = record_own_claim((bytes + page - 1) / page) && write_original_plus(sum_live_claims(records));
  int cause = errno;
  rmdir(TCP_MEM_RECORDS);
  closedir(records);
  errno = cause;
  return written;
}
