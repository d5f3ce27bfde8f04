/* Stops one of the subject's threads for a moment, traced or not, so that it can be looked at. */
#pragma once
#include <sys/types.h>

#include "registers.h"

/* A thread that is stuck in the kernel never stops, so its registers are then left empty. */
void halt_thread(pid_t tid, int64_t deadline, RegisterSet *registers);
/* An untraced thread goes on at once, and a traced one when its stop is served. */
void halt_release(pid_t tid);
