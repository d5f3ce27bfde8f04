/* What the kernel has, found by trying or looking and never from its version, since vendors both
 * port features back and leave them out. _probe/kernel_features.py has the names and the words. */
#pragma once
#include "base.h"

/* Tells the host that the job goes on without the feature. */
void report_lack_of(const char *feature);
/* As `unable`, where the reason is that the feature is missing. */
Error unable_without(const char *feature);

/* Each of these looks only once in a job. */
bool kernel_has_smaps(void);
bool kernel_has_pagemap(void);
bool kernel_has_schedstats(void);
/* Whether the counters of memory in a process's status are brought up to date in batches. */
bool kernel_counters_lag(void);
