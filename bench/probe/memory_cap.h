/* A memory cgroup, of either version, that holds the subject's tree and nothing else. The step
 * "cap" makes it. */
#pragma once
#include "base.h"

/* Moves the calling process in. False if there is no cap or that failed. */
bool memory_cap_enter(void);
/* Whether the kernel has the controller, and it is mounted. Not for use once there is a cap. */
bool memory_cap_has_controller(void);
/* Whether there is a cap, and the kernel has found nothing more to free under it. */
bool memory_cap_ran_out(void);
