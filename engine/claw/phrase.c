#include "phrase.h"

#include <string.h>

#include "../core/utf8.h"

static const char *const SPACES[] = {" ", "\t", "\u00A0", "\u3000", NULL};
static const char *const CLOSERS[] = {".", "?", "!", "。", "？", "！", NULL};

/* The size of whichever mark ends the first `end` bytes, or 0. */
static size_t mark_before(const uint8_t *bytes, size_t end, const char *const *marks) {
    for (; *marks; marks++) {
        size_t size = strlen(*marks);
        if (size <= end && !memcmp(bytes + end - size, *marks, size)) return size;
    }
    return 0;
}

static uint64_t mix(uint64_t hash, uint8_t byte) { return (hash ^ byte) * 1099511628211u; }

/* 64-bit FNV-1a, blind to ASCII case, spacing and closing punctuation.
 * Accents and marks count: Thai needs them. */
static uint64_t phrase_hash(Text text) {
    for (size_t size = 1; size; text.size -= size)
        size = mark_before(text.bytes, text.size, CLOSERS) +
               mark_before(text.bytes, text.size, SPACES);
    uint64_t hash = 14695981039346656037u;
    bool started = false, gap = false;
    uint32_t code_point;
    for (size_t at = 0, size; (size = utf8_decode(text.bytes + at, text.size - at, &code_point));
         at += size) {
        if (mark_before(text.bytes, at + size, SPACES)) {
            gap = started;
            continue;
        }
        if (gap) hash = mix(hash, ' ');
        for (const uint8_t *byte = text.bytes + at; byte < text.bytes + at + size; byte++)
            hash = mix(hash, *byte >= 'A' && *byte <= 'Z' ? *byte + ('a' - 'A') : *byte);
        started = true;
        gap = false;
    }
    return hash;
}

int32_t phrase_find(const Intents *intents, Text text) {
    uint64_t key = phrase_hash(text) >> 16;
    for (uint32_t low = 0, high = intents->phrase_count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        uint64_t entry = intents->phrases[middle];
        if (key < entry >> 16)
            high = middle;
        else if (key > entry >> 16)
            low = middle + 1;
        else
            return entry & 0xFFFF;
    }
    return -1;
}
