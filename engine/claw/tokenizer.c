#include "tokenizer.h"

#include <string.h>

#include "../core/utf8.h"

enum {
    MAX_WORD_CHARACTERS = 100, /* BERT calls a longer word unknown */
    MAX_WORD_BYTES = 400,
};

typedef struct {
    uint8_t bytes[MAX_WORD_BYTES];
    size_t size, characters;
} Word;

static bool starts_character(uint8_t byte) { return (byte & 0xC0) != 0x80; }

static uint32_t fnv1a(uint32_t hash, const uint8_t *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) hash = (hash ^ bytes[i]) * 16777619u;
    return hash;
}

/* A unit that continues a word is stored with "##" before it. */
static bool find_unit(const Vocabulary *vocabulary, Text piece, bool continues, uint32_t *id) {
    size_t marks = continues ? 2 : 0;
    uint32_t hash =
        fnv1a(fnv1a(2166136261u, (const uint8_t *)"##", marks), piece.bytes, piece.size);
    for (uint32_t probe = 0; probe < vocabulary->slot_count; probe++) {
        Text unit;
        *id = vocabulary->slots[(hash + probe) & (vocabulary->slot_count - 1)] - 1;
        /* A free slot wraps to no unit at all. */
        if (strings_get(&vocabulary->units, *id, &unit)) return false;
        if (unit.size == marks + piece.size && !memcmp(unit.bytes, "##", marks) &&
            !memcmp(unit.bytes + marks, piece.bytes, piece.size))
            return true;
    }
    return false;
}

static void push(Tokens *tokens, uint32_t limit, uint32_t id) {
    if (tokens->count < limit - 1) tokens->ids[tokens->count++] = id;
}

static bool split_word(const Vocabulary *vocabulary, const Word *word, uint32_t limit,
                       Tokens *tokens) {
    if (word->characters > MAX_WORD_CHARACTERS) return false;
    for (size_t start = 0, end; start < word->size; start = end) {
        uint32_t id = 0;
        for (end = word->size; end > start; end--)
            if ((end == word->size || starts_character(word->bytes[end])) &&
                find_unit(vocabulary, (Text){word->bytes + start, end - start}, start > 0, &id))
                break;
        if (end == start) return false;
        push(tokens, limit, id);
    }
    return true;
}

static void end_word(const Vocabulary *vocabulary, Word *word, uint32_t limit, Tokens *tokens) {
    uint32_t before = tokens->count;
    if (!split_word(vocabulary, word, limit, tokens)) {
        tokens->count = before;
        push(tokens, limit, vocabulary->unknown);
        tokens->unknown += tokens->count - before;
    }
    word->size = word->characters = 0;
}

static void append(Word *word, Text text) {
    if (text.size > MAX_WORD_BYTES - word->size) {
        word->characters = MAX_WORD_CHARACTERS + 1;
        return;
    }
    for (size_t i = 0; i < text.size; i++) {
        word->bytes[word->size++] = text.bytes[i];
        word->characters += starts_character(text.bytes[i]);
    }
}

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

Error tokenize(const Vocabulary *vocabulary, Text text, uint32_t limit, Tokens *tokens) {
    Word word = {0};
    tokens->count = tokens->unknown = 0;
    push(tokens, limit, vocabulary->start);
    for (size_t at = 0, length; at < text.size; at += length) {
        uint32_t code_point;
        if (!(length = utf8_decode(text.bytes + at, text.size - at, &code_point)))
            return E_NOT_UTF8;
        CharRange range = find_range(vocabulary, code_point);
        Text character = {text.bytes + at, length};
        if (range.replacement)
            TRY(strings_get(&vocabulary->replacements, range.replacement, &character));
        if (range.kind == CHAR_SPACE || range.kind == CHAR_ALONE)
            end_word(vocabulary, &word, limit, tokens);
        if (range.kind == CHAR_WORD || range.kind == CHAR_ALONE) append(&word, character);
        if (range.kind == CHAR_ALONE) end_word(vocabulary, &word, limit, tokens);
    }
    end_word(vocabulary, &word, limit, tokens);
    tokens->ids[tokens->count++] = vocabulary->end;
    return OK;
}
