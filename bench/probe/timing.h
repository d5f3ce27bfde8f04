/* What a time stamp needs beside it to be judged: CPU time, time lost to others, and the state of
 * the board. Until the step "measure-time", no figures are taken. */
#pragma once
#include "base.h"

/* A real clock runs on while the machine stands still. The instruction clock races while the
 * machine is idle. */
void timing_set_clock(bool counts_instructions);
bool timing_clock_is_real(void);

/* Puts this process ahead of the subject where that is allowed, so that a line is read as it is
 * written. */
void timing_raise_priority(void);
void timing_restore_priority(void);
/* How long the supervisor may sleep while it waits for the subject. */
int64_t timing_tick(void);
/* The supervisor woke this much later than it asked to. */
void timing_overslept(int64_t excess);
/* Nanoseconds for which the machine has stood still so far. */
int64_t timing_stalls(void);

/* Totals since exec. */
typedef struct {
    int64_t cpu;     /* that the subject used */
    int64_t queued;  /* that it waited for a core; without schedstats, that other work ran */
    int64_t stalled; /* that the machine stood still */
    int64_t turns;   /* times that it was given a core */
} Spent;

Spent timing_spent(void);
/* The same, or the last figures if new ones would take over a thirtieth of the time since. Other
 * replies may be waiting for their time stamps. */
Spent timing_spent_lately(void);
void timing_put(Buffer *words, Spent spent);
/* At most once a second, unless forced. */
void timing_report_conditions(bool force);
