/* Layer 3: exact matches on example phrases, which need no vocabulary and so work in any script. */
#pragma once

#include "model.h"

/* The intent of the example that `text` repeats, or -1.
 * The result comes from the file, so the caller bounds it. */
int32_t phrase_find(const Intents *intents, Text text);
