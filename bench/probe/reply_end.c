#include "reply_end.h"

#include "pattern.h"
#include "step.h"

static Pattern pattern;

static Error set_reply_end(Words *arguments) { return pattern_compile(&pattern, arguments); }
STEP("reply-end-pattern", set_reply_end, "wanted:text exception:text?");

bool reply_end_is_set(void) { return pattern.present; }
bool reply_end_matches(Words line) { return pattern_matches(&pattern, line); }

bool reply_end_matches_unfinished(Words line, size_t added) {
    return pattern_matches_unfinished(&pattern, line, added);
}
