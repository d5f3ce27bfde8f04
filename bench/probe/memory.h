/* Decides when to read the memory of the subject's tree, and keeps its peak. Until the step
 * "measure-memory", nothing is read unasked. */
#pragma once
#include "base.h"

/* Memory may be about to fall. */
void memory_sample(void);
/* Samples now and then, for what the kernel takes back unasked. */
void memory_tick(void);
void memory_count_allocation(void);
/* The subject has just become ready. */
void memory_at_ready(void);
/* Nanoseconds spent in `memory_tick` so far. */
int64_t memory_cost(void);
void memory_report_now(void);
/* What else can leak: descriptors, tasks, address space and bytes on disk. */
void memory_report_resources(void);

void memory_report_peak(void);
