/* When to read the tree's memory, and its peak. Until `memory_enable`, these do nothing. */
#pragma once
#include "base.h"

/* If its argument is 1, it also watches what follows readiness, and keeps a timeline and a table by mapping. */
Error memory_enable(Words *arguments);
/* The sorts of system call at which the subject should stop. */
unsigned memory_calls(void);
/* Whether it does. */
void memory_set_exact(bool exact);
/* Memory may be about to fall. */
void memory_sample(void);
/* Samples now and then, for what the kernel takes back unasked. */
void memory_tick(void);
void memory_count_allocation(void);
void memory_at_ready(void);
/* Nanoseconds spent sampling so far. */
int64_t memory_cost(void);
void memory_report_now(void);
void memory_report_activity(void);
void memory_report_peak(void);
