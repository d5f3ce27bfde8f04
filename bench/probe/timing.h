/* What a time stamp needs beside it to be judged: CPU time, time lost to others, and the state of
 * the board. Until `timing_enable`, no figures are taken. */
#pragma once
#include "base.h"

/* A real clock runs on while the machine stands still. The instruction clock races while the
 * machine is idle. */
void timing_set_clock(bool counts_instructions);
bool timing_clock_is_real(void);

Error timing_enable(Words *arguments);
/* Ahead of the subject where that is allowed, so that a line is read as it is written. */
void timing_take_precedence(void);
/* How long the supervisor may sleep while it waits for the subject. */
int64_t timing_tick(void);
/* The supervisor woke this much later than it asked to. */
void timing_overslept(int64_t excess);
/* Nanoseconds for which the machine has stood still so far. */
int64_t timing_stalls(void);

typedef struct {
    int64_t cpu, queued, stalled, turns;
} Spent;

/* The totals so far: the subject's CPU time, its wait for a core, stalls, and the times that it was
 * given a core. */
Spent timing_spent(void);
void timing_put(Buffer *words, Spent spent);
/* At most once a second, unless forced. */
void timing_report_conditions(bool force);
