/* The system calls at which the subject stops while its memory is measured.
 *
 * Resident memory falls only at a few calls and at exit. Reading it just before each of them gives the true peak,
 * however brief. */
#pragma once
#include "base.h"

/* What the tracer is told at a stop. */
enum { CALL_RELEASES = 1, CALL_ALLOCATES = 2, CALL_PRINTS = 4 };

/* Makes the calls of the `wanted` sorts, in this process and its descendants, stop. False if the kernel cannot. */
bool trace_calls(unsigned wanted);
