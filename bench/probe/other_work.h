/* The CPU time of everything but the subject and its supervisor. Where the kernel does not count a
 * thread's waiting for a core, this is the most that the waiting can have been. */
#pragma once
#include "base.h"

void other_work_start(void);
/* Nanoseconds since the start, given the subject's CPU time so far. It never falls. */
int64_t other_work_so_far(int64_t subject_cpu);
