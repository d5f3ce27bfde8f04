#include "characters.h"

#include "../core/utf8.h"

static CharRange find_range(const Vocabulary *vocabulary, uint32_t code_point) {
    for (uint32_t low = 0, high = vocabulary->range_count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        CharRange range = vocabulary->ranges[middle];
        if (code_point < range.first)
            high = middle;
        else if (code_point > range.last)
            low = middle + 1;
        else
            return range;
    }
    return (CharRange){.kind = CHAR_WORD};
}

Error character_at(const Vocabulary *vocabulary, Text text, size_t at, Character *character) {
    uint32_t code_point;
    size_t size = utf8_decode(text.bytes + at, text.size - at, &code_point);
    if (!size) return E_NOT_UTF8;
    CharRange range = find_range(vocabulary, code_point);
    CharKind kind = range.kind < CHAR_DROP ? range.kind : CHAR_DROP;
    *character = (Character){kind, size, {text.bytes + at, size}};
    if (!range.replacement) return OK;
    return strings_get(&vocabulary->replacements, range.replacement, &character->folded);
}
