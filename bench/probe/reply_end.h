/* The pattern for the line that ends a reply of several lines. It may be a prompt, which is an
 * unfinished line. */
#pragma once
#include "base.h"

bool reply_end_is_set(void);
bool reply_end_matches(Words line);
/* `added` is how much of the line is new since the last call. */
bool reply_end_matches_unfinished(Words line, size_t added);
