/* A test on a line of output. The host translates the suite's regular expression into this form. */
#pragma once
#include <regex.h>

#include "base.h"

/* A line must match `wanted` and not `exception`, which are in POSIX extended syntax. */
typedef struct {
    bool present; /* or else nothing matches */
    bool has_exception;
    regex_t wanted, exception;
} Pattern;

/* `sources` is one word, or two with an exception. */
Error pattern_compile(Pattern *pattern, Words *sources);
bool pattern_matches(const Pattern *pattern, Words line);
/* For a line that is still growing, of which the last `added` bytes are new. A pattern with an
 * exception never matches one, since the rest of the line may be that exception. */
bool pattern_matches_unfinished(const Pattern *pattern, Words line, size_t added);
