/* Memory that is resident before the first request, so that none waits for a page fault. */
#pragma once

#include <stddef.h>

#include "error.h"

/* Touches the program's own code, data and stack. */
void make_resident(void);

/* Maps `size` bytes of zeros, and touches them. */
Error map_resident(size_t size, void **memory);
