/* What a job tells the host: a stream of events, each a list of words that begins with its name.
 * messages.h gives their fields. */
#pragma once
#include "base.h"

void events_open(int fd);
void events_close(void);
/* Starts an event, and returns the buffer for the rest of its words. */
Buffer *event(const char *name);
/* Call only between steps: it waits for a slow link, which must not happen while something is
 * timed. */
void events_flush(bool even_if_recent);
/* Sends as much as the link takes without waiting, at most once a second. Returns the bytes that
 * are left. */
size_t events_offer(void);

/* Ends the script early for a reason that an event has already given. */
extern const char STOP[];
/* Reports the target's lack, which skips the scenario and is no failure of the bench. Returns
 * STOP. */
Error unable(Error why);
