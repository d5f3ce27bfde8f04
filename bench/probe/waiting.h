/* The supervisor's one loop: it serves the subject's streams and stops until something is so. */
#pragma once
#include "base.h"

typedef enum { MET, ENDED, LATE, SLOWED_BY_OTHERS, SLOWED_BY_TRACING } Wait;

/* Serves whatever is pending, waiting at most `patience` for something. */
void pump(int64_t patience);
/* `tick` is how often to look again when nothing happens. Time lost to the probe or to others
 * extends `limit`. */
Wait wait_for(bool (*condition)(void), int64_t limit, int64_t tick);
/* False if the subject ended first. */
bool idle_until(int64_t time);

void set_timeout(int64_t timeout);
/* For a subject that is known to meet its deadlines untraced: its stops may stretch them all but
 * without limit. */
Error waiting_be_patient(Words *arguments);
Wait wait_within_timeout(bool (*condition)(void), int64_t tick);
/* Reports a wait that failed, and returns what then ends the script. */
Error waiting_verdict(Wait wait);
/* Both of those. */
Error require(bool (*condition)(void), int64_t tick);
