/* The memory of a set of processes, in bytes, with a page that they share counted once. */
#pragma once
#include <sys/types.h>

#include "base.h"

/* Best first. */
typedef enum { FROM_ROLLUP, FROM_SMAPS, FROM_STATUS } UsageSource;

/* The most by which a reading may be wrong, where the kernel does not show each page. */
typedef struct {
    int64_t repeated; /* may have counted once for each process that shares them */
    int64_t lag;      /* of the counters of anonymous and shared memory, either way */
    int64_t file_lag; /* of the counter of mapped files */
} Doubt;

/* One reading. A part that the kernel does not give is -1. */
typedef struct {
    int64_t time;
    int64_t rss, pss, anonymous, shared, swapped;
    int64_t unmapped; /* the part of `rss` that held_files.c has added */
    UsageSource source;
    Doubt doubt;
} Usage;

/* `tids` has one thread for each address space. */
Usage usage_read(const pid_t *tids, size_t count);
const char *usage_source_name(UsageSource source);
/* The largest peak that the kernel itself has counted for any one of them. */
int64_t usage_high_water(const pid_t *tids, size_t count);
