/* The supervisor: carries out a script, which is a list of steps (step.h), against the subject. */
#pragma once
#include "base.h"

/* A script is run only if every step is known and well formed. */
Error script_check(Words steps);
/* Ends with the subject dead and the last event sent. An open job has no `steps`, and reads them
 * from `batch_fd`, which is otherwise -1. */
void script_run(Words steps, int batch_fd, int event_fd);
/* The work that must wait until nothing is being timed. A long step calls it too. */
void script_between_steps(void);
