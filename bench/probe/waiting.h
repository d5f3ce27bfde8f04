/* The supervisor's one loop: it serves the subject's streams and stops until something is so. */
#pragma once
#include "base.h"

typedef enum { MET, ENDED, LATE, SLOWED } Wait;

/* Serves whatever is pending, waiting at most `patience` for something. */
void pump(int64_t patience);
/* `tick` is how often to look again when nothing happens. Time lost to the probe or to others extends `limit`. */
Wait wait_for(bool (*condition)(void), int64_t limit, int64_t tick);
/* False if the subject ended first. */
bool idle_until(int64_t time);

void set_timeout(int64_t timeout);
/* As `wait_for` within the timeout. Anything but success ends the script. */
Error require(bool (*condition)(void), int64_t tick);
