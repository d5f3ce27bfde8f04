/* What a program changes besides its own processes, which decides whether it can be run a second
 * time unnoticed. */
#pragma once
#include "registers.h"

/* For a call of the class CALL_CHANGES, and for one of CALL_OPENS that has succeeded. */
void effects_note_call(const Registers *call);
void effects_note_open(pid_t tid, const Registers *call, long fd);
void effects_report(void);
