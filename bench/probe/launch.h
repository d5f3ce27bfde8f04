/* Starting the subject's first process: without a shell, and with nothing of the probe's
 * inherited. */
#pragma once
#include <sys/types.h>

#include "base.h"

Error launch(Words argv, Words environment, const int streams[3], pid_t *process);
/* Untraced, `launch` returns once this is known. */
bool launch_has_started(void);
/* Whether it stops at the wanted calls by itself. */
bool launch_has_filter(void);
/* One of these two follows, once it is known whether exec succeeded. */
void launch_report_start(void);
Error launch_report_failure(void);
/* When it called exec. */
int64_t launch_time(void);
