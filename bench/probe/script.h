/* The supervisor: carries out a list of steps against the subject. messages.h lists steps and
 * events. */
#pragma once
#include "base.h"

/* A script is run only if every step is known and well formed. */
Error script_check(Words steps);
void script_run(Words steps, int event_fd);
