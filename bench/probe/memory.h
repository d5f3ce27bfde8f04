/* When to read the tree's memory, and its peak. Until `memory_enable`, these do nothing. */
#pragma once
#include "base.h"

/* In detail, it also watches what follows readiness, and keeps a timeline and a table by mapping.
 */
Error memory_enable(Words *arguments);
/* Memory may be about to fall. */
void memory_sample(void);
/* Samples now and then, for what the kernel takes back unasked. */
void memory_tick(void);
void memory_count_allocation(void);
void memory_at_ready(void);
/* Nanoseconds spent in `memory_tick` so far. */
int64_t memory_cost(void);
void memory_report_now(void);
/* What else can leak: descriptors, tasks, address space and bytes on disk. */
void memory_report_resources(void);
void memory_report_activity(void);
void memory_report_peak(void);
