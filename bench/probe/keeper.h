/* The keeper is a process that kills an untraced subject when its supervisor dies. The kernel does
 * that for a traced one. */
#pragma once
#include "base.h"

/* Returns in a new process, which goes on as the supervisor. The calling one stays above it as the
 * keeper, and kills all that is left when the supervisor or the probe ends, or when it is sent
 * SIGTERM. */
Error keeper_start(void);
