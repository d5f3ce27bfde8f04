/* A test on a line of output. The host translates the suite's regular expression into this form. */
#pragma once
#include <regex.h>

#include "base.h"

typedef struct {
    bool present, has_exception;
    regex_t wanted,
        exception; /* POSIX extended syntax; a line must match the first and not the second */
} Pattern;

Error pattern_compile(Pattern *pattern, Words *sources);
bool pattern_matches(const Pattern *pattern, const Buffer *line);
