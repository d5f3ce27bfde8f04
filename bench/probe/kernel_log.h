/* The kernel's log while a job runs, and whether its OOM killer has struck. */
#pragma once
#include "base.h"

typedef enum { OOM_SPARED, OOM_KILLED, OOM_UNKNOWN } OomKill;

void kernel_log_start(void);
/* Reports what it has logged since, if we may read that. */
void kernel_log_report(void);
/* After the report: whether its OOM killer has struck. */
OomKill kernel_log_oom_kill(void);
