/* Write-back of a traced subject's files at chosen moments, for a power cut to follow.
 *
 * A kernel may write a dirty page back, or commit its journal, at any moment. Left alone it does so
 * seconds later, and a short run would show few of the states that a device can be found in. All
 * that is done here is to ask for write-back, so each state is one that the kernel could leave. */
#pragma once
#include "registers.h"

/* Before each call that the job wants. It does nothing unless the step "write-back" has run. */
void write_back_before_call(pid_t tid, const Registers *call);
