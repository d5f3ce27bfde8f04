/* Layer 3: what a character is to the tokenizer. All knowledge of Unicode is in the model. */
#pragma once

#include "model.h"

typedef struct {
    CharKind kind;
    size_t size; /* in the request */
    Text folded; /* as the vocabulary spells it */
} Character;

/* The character that starts at byte `at` of `text`. */
Error character_at(const Vocabulary *vocabulary, Text text, size_t at, Character *character);

static inline bool starts_character(uint8_t byte) { return (byte & 0xC0) != 0x80; }

static const uint32_t FNV_START = 2166136261u;

static inline uint32_t fnv1a(uint32_t hash, Text text) {
    for (size_t i = 0; i < text.size; i++) hash = (hash ^ text.bytes[i]) * 16777619u;
    return hash;
}
