/* The subject's processes, from launch to the last death. Untraced, only the deaths of our own
 * children are seen. */
#pragma once
#include <sys/types.h>

#include "base.h"

/* Starts the first process, on new standard streams. May be called again after `tree_kill`. */
Error tree_spawn(Words argv, Words environment);
/* Readable when `tree_service` has work. */
int tree_fd(void);
void tree_service(void);
/* To every process. How the first then ends is no longer reported, unless it crashes. */
void tree_signal(int number);
Error tree_kill(void);

/* The first process's id. */
pid_t tree_root(void);
bool tree_is_gone(void);
bool tree_root_has_ended(void);
/* The first process's wait status, and when it ended. */
int tree_root_status(void);
int64_t tree_root_end(void);
/* The same two, even if it ended after `tree_signal`. False if it has not ended. */
bool tree_root_ending(int *status, int64_t *time);
/* The first process died badly, there are too many, or one has escaped tracing: waiting longer is
 * pointless. */
bool tree_has_failed(void);
