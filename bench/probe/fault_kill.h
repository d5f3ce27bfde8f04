/* The subject is killed in one job, and the next starts it again among what it left. endpoints.c
 * would otherwise tidy that away, or refuse it. */
#pragma once
#include "registers.h"

/* Whether this job has killed the subject, so that all must stay as it is. */
bool kill_has_struck(void);
/* Whether the job before did, so that a file or a socket that is there already is the subject's. */
bool kill_came_before(void);
/* Takes note of a ready file from before the kill. */
void kill_note_stale_file(const char *path);
/* A call of the class CALL_CREATES has given that descriptor. */
void kill_note_open(pid_t tid, const Registers *call, long fd);
/* Whether there was one, and it has not been written since. */
bool kill_file_is_stale(void);
