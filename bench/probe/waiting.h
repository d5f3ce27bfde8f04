/* The supervisor's one loop: it serves the subject's streams and stops until a condition holds. */
#pragma once
#include "base.h"

typedef enum {
    MET,
    ENDED, /* the subject has gone or failed */
    LATE,
    SLOWED_BY_OTHERS,  /* the wait has been stretched as far as it may be */
    SLOWED_BY_TRACING, /* it is late, and its stops may be why */
} WaitResult;

/* Serves whatever is pending, waiting at most `patience` for something. */
void waiting_serve(int64_t patience);
/* The same, but it also ends, with true, when another descriptor can be read. */
bool waiting_serve_or_read(int64_t patience, int other);
/* `tick` is how often to look again when nothing happens. Time lost to the probe or to others
 * extends `limit`. */
WaitResult wait_for(bool (*condition)(void), int64_t limit, int64_t tick);
/* False if the subject ended first. */
bool idle_until(int64_t time);
/* Lets the subject finish what it was doing after its last line, such as freeing a buffer or
 * printing a banner. */
void wait_until_settled(void);

/* The limit for each step of the script. */
void waiting_set_timeout(int64_t timeout);
WaitResult wait_within_timeout(bool (*condition)(void), int64_t tick);
/* Reports a wait that failed, and returns what then ends the script. */
Error waiting_report(WaitResult result);
/* Both of those. */
Error wait_or_stop(bool (*condition)(void), int64_t tick);
