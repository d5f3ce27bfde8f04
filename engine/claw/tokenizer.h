/* Layer 3: BERT's WordPiece. All knowledge of Unicode is in the model's character ranges. */
#pragma once

#include "model.h"

typedef struct {
    uint32_t count, unknown;
    uint32_t ids[MAX_TOKENS];
} Tokens;

/* The start token, the text's units, and the end token:
 * at most `limit` in all, which is 3 to MAX_TOKENS. */
Error tokenize(const Vocabulary *vocabulary, Text text, uint32_t limit, Tokens *tokens);
