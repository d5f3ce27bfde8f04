/* Layer 2: the texts of an answer, copied out of the model and the request. */
#pragma once

#include "tagger.h"

/* One of the model's strings, with a NUL. `copy` has room for `max_characters` of any size. */
Error reply_copy(const Strings *strings, uint32_t index, size_t max_characters, char *copy);

/* Sets the answer's values, and its reply to that of `intent` with the values filled in.
 * E_VALUE_MISSING leaves a reply that names the first one lacking. */
Error reply_write(const Model *model, uint32_t intent, Text request, const Spans *spans,
                  PicoClawAnswer *answer);
