/* A process's mappings and pages, from /proc. */
#pragma once
#include <sys/types.h>

#include "base.h"

typedef struct {
    unsigned long long start, end, offset, inode;
    unsigned major, minor;
    char access[5]; /* such as "rw-s" */
    Words name;
    int64_t rss, pss, anonymous; /* bytes, if the text is from smaps */
} Mapping;

/* The text to walk with `mappings_next`. It lasts until the next call. */
const char *mappings_read(pid_t tid);
bool mappings_next(const char **text, Mapping *mapping);

#define PAGE_PRESENT (UINT64_C(1) << 63)
#define PAGE_OF_FILE (UINT64_C(1) << 61)
enum { PAGEMAP_BATCH = 512 };

int pagemap_open(pid_t tid);
/* One entry for each page from `address` towards `end`. Returns how many. */
ssize_t pagemap_read(int pagemap, uint64_t entries[PAGEMAP_BATCH], uint64_t address, uint64_t end);

/* Those of the whole process so far. Leaves the counts alone if it cannot read them. */
bool page_faults(pid_t tid, int64_t *minor, int64_t *major);
