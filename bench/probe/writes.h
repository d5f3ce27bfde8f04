/* Follows the system calls by which a traced subject writes to files, and tells wear.h of them. */
#pragma once
#include "registers.h"

/* Before a call of the class CALL_WRITES. Returns whether its result is wanted. */
bool writes_note_call(pid_t tid, const Registers *call);
void writes_note_result(pid_t tid, const Registers *call, long result);
/* The thread is about to exit, and its mappings may go with it. */
void writes_note_exit(pid_t tid);
/* Time has passed, in which the kernel may have written dirty pages back. */
void writes_tick(void);
