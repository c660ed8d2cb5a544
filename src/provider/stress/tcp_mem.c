/* A reservation counts against net.ipv4.tcp_mem, which the whole kernel shares. Under one lock, it is always set to
   its recorded original value plus the live claims. Other programs thus keep their headroom, and runs cannot race.
   A value that another program writes ends all claims, and is never overwritten. */
#define _GNU_SOURCE
#include "stress.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define TCP_MEM_RECORDS RECORDS_PARENT "/oomlab-tcp-mem"

static const char ORIGINAL[] = TCP_MEM_RECORDS "/original";
/* The last value that oomlab wrote. It is absent during a write, so a kill in mid-write leaves no false record. */
static const char WRITTEN[] = TCP_MEM_RECORDS "/written";
static const char CLAIM_PREFIX[] = "claim-";

/* A claim is a file whose size is its number of pages. It lives while any process has it locked, children too. */
static int own_claim = -1;

/* Locks the records, and empties them if another program has written tcp_mem since oomlab did. */
static DIR *open_records(void) {
  DIR *records = lock_records(TCP_MEM_RECORDS, LOCK_EX);
  char written[128] = "", present[128];
  if (!records || readlink(WRITTEN, written, sizeof written - 1) < 0) return records;
  if (read_file(TCP_MEM_PATH, present, sizeof present) < 0 || strcmp(present, written) == 0) return records;
  unlink(ORIGINAL);
  for (struct dirent *entry; (entry = readdir(records));) unlinkat(dirfd(records), entry->d_name, 0);
  return records;
}

static void close_records(DIR *records) {
  int cause = errno;
  rmdir(TCP_MEM_RECORDS);
  closedir(records);
  errno = cause;
}

static bool is_own_claim_removed(void) {
  struct stat claim;
  return own_claim >= 0 && fstat(own_claim, &claim) == 0 && claim.st_nlink == 0;
}

static bool record_own_claim(long pages) {
  if (pages == 0) {
    if (own_claim >= 0) close(own_claim);
    own_claim = -1;
    return true;
  }
  char path[] = TCP_MEM_RECORDS "/claim-XXXXXX";
  if (own_claim < 0) own_claim = mkstemp(path);
  return own_claim >= 0 && !is_own_claim_removed() && flock(own_claim, LOCK_EX) == 0 && ftruncate(own_claim, pages) == 0;
}

/* Removes the dead claims. The containers that reserved under such a claim are ended first, or they would starve TCP. */
static long sum_live_claims(DIR *records) {
  long pages = 0;
  rewinddir(records);
  for (struct dirent *entry; (entry = readdir(records));) {
    if (strncmp(entry->d_name, CLAIM_PREFIX, strlen(CLAIM_PREFIX)) != 0) continue;
    int claim = openat(dirfd(records), entry->d_name, O_RDONLY);
    if (flock(claim, LOCK_EX | LOCK_NB) == 0) {
      char cgroup[1024] = "";
      if (read(claim, cgroup, sizeof cgroup - 1) > 0 && cgroup[0]) end_stress_under(cgroup);
      unlinkat(dirfd(records), entry->d_name, 0);
    } else {
      pages += lseek(claim, 0, SEEK_END);
    }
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
  snprintf(text, sizeof text, "%ld\t%ld\t%ld\n", low + pages, pressure + pages, high + pages);
  unlink(WRITTEN);
  return write_file(TCP_MEM_PATH, text) && (pages > 0 ? symlink(text, WRITTEN) : unlink(ORIGINAL)) == 0;
}

/* Sets this process's claim. With 0, it also undoes what dead processes left. */
bool claim_tcp_mem(long bytes) {
  if (bytes == 0 && own_claim < 0 && access(TCP_MEM_RECORDS, F_OK) != 0) return true;
  DIR *records = open_records();
  if (!records) return false;
  long page = sysconf(_SC_PAGESIZE);
  bool written = record_own_claim((bytes + page - 1) / page) && write_original_plus(sum_live_claims(records));
  close_records(records);
  return written;
}

/* Records in this process's claim that the containers under this cgroup hold reservations of their own. */
bool note_claimed_cgroup(const char *cgroup) { return own_claim < 0 || pwrite(own_claim, cgroup, strlen(cgroup), 0) >= 0; }

/* Whether another program has written tcp_mem since this process made its claim. */
bool was_tcp_mem_overwritten(void) {
  DIR *records = own_claim >= 0 ? open_records() : NULL;
  if (records) close_records(records);
  return is_own_claim_removed();
}
