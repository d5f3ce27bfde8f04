/* The end of a run. What the subject prints or how it crashes during it still counts. */
#pragma once
#include "base.h"

/* Lets it finish what it is doing, with its input open: until it is idle, has been all but still
 * for the first of the two times, or the second has passed. */
Error ending_linger(Words *arguments);
void close_subject_input(void);
/* As an init system would: closes its input, and then sends SIGTERM and SIGKILL, each after one of
 * the two times. */
Error ending_stop(Words *arguments);
