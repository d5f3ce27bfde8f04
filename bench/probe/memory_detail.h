/* The details of a memory scenario: when the memory was used, in which mappings, and how much of
 * each pool is resident. `tids` has one thread for each address space. */
#pragma once
#include "usage.h"

/* memory_timeline.c: a bounded series of readings that keeps every spike. */
void timeline_add(const Usage *usage);
void timeline_report(void);

/* memory_by_mapping.c: a table, which is taken again at each reading well above that of the last
 * table. */
void by_mapping_note(const Usage *usage, const pid_t *tids, size_t count);
void by_mapping_report(void);

/* memory_pools.c: each writable mapping's size, less any part that is a thread's stack, and how
 * much of that is resident. */
void pools_report(const pid_t *tids, size_t count);
