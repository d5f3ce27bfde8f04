/* Keeps the instruction clock from racing while the host decides what to do next. */
#pragma once
#include "base.h"

/* Starts it, unless it has been started. */
Error pacer_start(void);
void pacer_end(void);
/* While the host waits for a job, idle time is skipped as usual. */
void pacer_suspend(void);
void pacer_resume(void);
