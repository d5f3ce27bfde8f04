/* The kernel kills a traced subject when its supervisor dies. For an untraced one, the keeper does.
 */
#pragma once
#include "base.h"

/* Returns in a new process, which goes on as the supervisor. The calling one stays above it as the
 * keeper, and kills all that is left when the supervisor or the probe ends, or when it is sent
 * SIGTERM. */
Error keeper_start(void);
