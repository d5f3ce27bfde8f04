/* A memory cgroup, of either version, that holds the subject's tree and nothing else. The step
 * "cap" makes it. */
#pragma once
#include "base.h"

/* Moves the calling process in. False if there is no cap or that failed. */
bool memory_cap_enter(void);
