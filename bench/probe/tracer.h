/* What is done at each stop of a traced subject, and what those stops cost it. */
#pragma once
#include <sys/types.h>

#include "base.h"

/* Before each first process. */
void tracer_begin(pid_t root);
/* Lets the thread go on. While `killing`, it goes on only to die. */
void tracer_on_stop(pid_t tid, int status, bool killing);
/* A new process is held until its parent reports the fork. Lets go of those whose parent died
 * before it could. */
void tracer_release_orphans(void);
bool tracer_saw_exec(void);
/* It has made a process that cannot be traced, as LeakSanitizer does. That one's filtered calls
 * would all fail. Or the job must see what a process of a foreign ABI does. */
bool tracer_was_escaped(void);
/* Nanoseconds that threads have been held so far. Being stopped and woken costs them about as much
 * again. */
int64_t tracer_held(void);
void tracer_report(void);
