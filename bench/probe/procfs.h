/* Readers of /proc: a process's mappings, descriptors, pages and counters, and the machine's
 * load. */
#pragma once
#include <sys/stat.h>
#include <sys/types.h>

#include "base.h"

/* One entry of maps or smaps. */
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
/* Finds the one that holds an address. */
bool mapping_at(pid_t tid, uint64_t address, Mapping *mapping);
bool mapping_holds(const Mapping *mapping, uint64_t address);
bool mapping_is_writable(const Mapping *mapping);
bool mapping_is_shared(const Mapping *mapping);
/* The mapped file, even if it has no name. Only root may. */
bool mapping_stat(pid_t tid, const Mapping *mapping, struct stat *file);

bool descriptor_stat(pid_t tid, long fd, struct stat *file);
/* Its link in /proc, and where that leads. Each lasts until the next call. */
const char *descriptor_link(pid_t tid, long fd);
const char *descriptor_path(pid_t tid, long fd);
/* Returns how many it has open, or -1. `visit` may be NULL. */
int64_t descriptors_visit(pid_t tid, void (*visit)(pid_t tid, long fd));

#define PAGE_PRESENT (UINT64_C(1) << 63)
#define PAGE_OF_FILE (UINT64_C(1) << 61)
enum { PAGEMAP_BATCH = 512 };

int pagemap_open(pid_t tid);
/* One entry for each page from `address` towards `end`. Returns how many. */
ssize_t pagemap_read(int pagemap, uint64_t entries[PAGEMAP_BATCH], uint64_t address, uint64_t end);

/* The totals of a whole process so far. */
typedef struct {
    int64_t minor_faults, major_faults;
    bool has_reaped; /* it has waited for a child */
    /* In nanoseconds, but only to a clock tick. */
    int64_t cpu;
    int64_t reaped_cpu; /* of those children */
} ProcessCounts;

bool process_counts(pid_t tid, ProcessCounts *counts);
/* The same for the CPU time of one thread, or 0. */
int64_t thread_cpu(pid_t tid);
/* `key` names a line of its status, such as "SigBlk:". */
bool signal_is_in_set(pid_t tid, const char *key, int number);

/* What /proc/loadavg says of the whole machine. It costs far less than listing descendants. */
typedef struct {
    int running, tasks; /* counts of threads */
    pid_t newest;
} Load;

Load machine_load(void);

/* Since it booted, summed over its cores, in nanoseconds but only to a clock tick. */
typedef struct {
    int64_t busy;
    int64_t steal; /* taken by a hypervisor */
} MachineTimes;

MachineTimes machine_times(void);
/* In nanoseconds. */
int64_t clock_tick(void);
