/* Preloaded into QEMU, which asks for huge host pages for all of a guest's memory. die-with-parent turns those off,
   or the memory that the guest reserves and never uses would cost the host. The guest reserves from the top down, so
   its low memory is left for the trials, and this makes that part fast again. Without it, the guest is only slower. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* What lies below the PCI hole. */
static const size_t LOW_BYTES = 2UL << 30;

/* A host that is itself a guest takes seconds to provide fresh memory. A spare core gets that done during the boot. */
static void *touch_ahead(void *start) {
  setpriority(PRIO_PROCESS, gettid(), 19);
  /* Atomic and of no effect, since the guest is running. */
  for (size_t offset = 0; offset < LOW_BYTES; offset += getpagesize())
    __atomic_fetch_or((volatile char *)start + offset, 0, __ATOMIC_RELAXED);
  return NULL;
}

int madvise(void *start, size_t bytes, int advice) {
  if (advice != MADV_HUGEPAGE || bytes <= LOW_BYTES) return syscall(SYS_madvise, start, bytes, advice);
  if (syscall(SYS_madvise, (char *)start + LOW_BYTES, bytes - LOW_BYTES, MADV_NOHUGEPAGE) != 0) return -1;
  prctl(PR_SET_THP_DISABLE, 0, 0, 0, 0);
  int result = syscall(SYS_madvise, start, LOW_BYTES, advice);
  const char *working_bytes = getenv("OOMLAB_WORKING_BYTES");
  pthread_t thread;
  if (working_bytes && strtoul(working_bytes, NULL, 10) >= LOW_BYTES) pthread_create(&thread, NULL, touch_ahead, start);
  return result;
}
