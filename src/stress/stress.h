#ifndef OOMLAB_STRESS_H
#define OOMLAB_STRESS_H

#include <stdbool.h>
#include <stddef.h>

#define MIB (1024L * 1024L)

/* memory.c */
bool occupy(long bytes);
long resident_bytes(const char *pid);

/* files.c */
long read_file(const char *path, char *text, size_t capacity);
bool write_file(const char *path, const char *text);

/* filler.c */
const char *squeeze(const char *counter_path, long cap_bytes, unsigned seconds);

int hold(int count, char **specs);
int serve(void);

#endif
