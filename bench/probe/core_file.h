/* The content of a core file, from which the host writes one. It depends on no setting of the
 * kernel's, and takes no room on the target. */
#pragma once
#include "tasks.h"

/* Whether the job has asked for one, and has not had it. */
bool core_is_wanted(void);
/* `task` is stopped, and had these registers at its fault. */
void core_send(const Task *task, const RegisterSet *at_fault);
/* The time that has gone on that, which is no part of any wait. */
int64_t core_time(void);
