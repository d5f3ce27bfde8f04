/* What a time stamp needs beside it to be judged: CPU time, time lost to others, and the state of the board.
 * Until `timing_enable`, no figures are taken. */
#pragma once
#include "base.h"

/* A real clock runs on while the machine stands still. The instruction clock races while the machine is idle. */
void timing_set_clock(bool counts_instructions);
bool timing_clock_is_real(void);

Error timing_enable(Words *arguments);
/* How long the supervisor may sleep while it waits for the subject. */
int64_t timing_tick(void);
/* The supervisor woke this much later than it asked to. */
void timing_overslept(int64_t excess);
/* Nanoseconds for which the machine has stood still so far. */
int64_t timing_stalls(void);
/* Adds the totals so far: the subject's CPU time, its wait for a core, and stalls. */
void timing_put(Buffer *words);
/* At most once a second, unless forced. */
void timing_report_conditions(bool force);
