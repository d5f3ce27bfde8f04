#include "pattern.h"

#include <stdlib.h>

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

bool pattern_matches(const Pattern *pattern, const Buffer *line) {
    if (!pattern->present) return false;
    /* regexec stops at a NUL and gives up on invalid UTF-8, so each such byte becomes U+FFFD. */
    static Buffer text;
    text.size = 0;
    buffer_add(&text, "", 0);
    for (size_t at = 0; at < line->size;) {
        int size = mblen(line->data + at, line->size - at);
        buffer_add(&text, size > 0 ? line->data + at : "\xef\xbf\xbd", size > 0 ? size : 3);
        at += size > 0 ? size : 1;
    }
    if (pattern->has_exception && regexec(&pattern->exception, text.data, 0, NULL, 0) == 0)
        return false;
    return regexec(&pattern->wanted, text.data, 0, NULL, 0) == 0;
}
