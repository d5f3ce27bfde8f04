#include "pattern.h"

#include <stdlib.h>

/* Matching all of a long line after each token would take time from the subject. */
enum { LOOK_BACK = 256 }; /* bytes */

Error pattern_compile(Pattern *pattern, Words *sources) {
    int code = regcomp(&pattern->wanted, take_text(sources), REG_EXTENDED | REG_NOSUB);
    pattern->has_exception = sources->size;
    if (!code && pattern->has_exception)
        code = regcomp(&pattern->exception, take_text(sources), REG_EXTENDED | REG_NOSUB);
    pattern->present = !code;
    if (!code) return NULL;
    char cause[128];
    regerror(code, NULL, cause, sizeof cause);
    return failure("cannot compile a pattern: %s", cause);
}

/* regexec stops at a NUL and gives up on invalid UTF-8, so each such byte becomes U+FFFD. */
static const char *as_valid_text(Words line) {
    static const char replacement[] = "\xef\xbf\xbd";
    static Buffer text;
    text.size = 0;
    buffer_add(&text, "", 0);
    for (size_t offset = 0; offset < line.size;) {
        int size = mblen(line.data + offset, line.size - offset);
        if (size > 0) {
            buffer_add(&text, line.data + offset, size);
            offset += size;
        } else {
            buffer_add(&text, replacement, sizeof replacement - 1);
            offset++;
        }
    }
    return text.data;
}

bool pattern_matches(const Pattern *pattern, Words line) {
    if (!pattern->present) return false;
    const char *text = as_valid_text(line);
    if (pattern->has_exception && regexec(&pattern->exception, text, 0, NULL, 0) == 0) return false;
    return regexec(&pattern->wanted, text, 0, NULL, 0) == 0;
}

bool pattern_matches_unfinished(const Pattern *pattern, Words line, size_t added) {
    if (!pattern->present || pattern->has_exception) return false;
    size_t skipped = larger((int64_t)line.size - (int64_t)added - LOOK_BACK, 0);
    skip_bytes(&line, skipped);
    return regexec(&pattern->wanted, as_valid_text(line), 0, NULL, skipped ? REG_NOTBOL : 0) == 0;
}
