/* Layer 3: from text to the vocabulary's units, by BERT's WordPiece or SentencePiece's Unigram. */
#pragma once

#include "model.h"

typedef struct {
    uint32_t count, unknown;
    uint32_t ids[MAX_TOKENS];
    uint16_t starts[MAX_TOKENS]; /* the byte of the text at which each begins */
} Tokens;

/* The start token, the text's units, and the end token:
 * at most `limit` in all, which is 3 to MAX_TOKENS. */
Error tokenize(const Vocabulary *vocabulary, Text text, uint32_t limit, Tokens *tokens);
