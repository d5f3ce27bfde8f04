/* Where the memory is, and when: a table by mapping, the residency of pools, and a timeline. */
#pragma once
#include "usage.h"

/* Adds a reading to the timeline, and takes the table again if the reading is well above that of
 * the last one. */
void breakdown_note(const Usage *usage, const pid_t *tids, size_t count);
void breakdown_report(void);
/* Each writable mapping's size, less any part that is a thread's stack, and how much of that is
 * resident. */
void breakdown_report_pools(const pid_t *tids, size_t count);
