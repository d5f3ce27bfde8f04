/* Layer 3: a request as terms, which n-grams and values are made of. A term is a run of letters,
 * a number, an ideograph or a punctuation mark. The toolchain's intents/terms.py agrees. */
#pragma once

#include "pico_claw.h"
#include "tokenizer.h"

enum { MAX_TERMS = PICO_CLAW_MAX_REQUEST };

typedef enum { SHAPE_LETTERS = 2, SHAPE_DIGITS, SHAPE_ALONE } Shape;

typedef struct {
    uint32_t hash;       /* of its folded text */
    uint16_t start, end; /* bytes of the request */
    uint16_t token;      /* the one that holds its first character */
    uint8_t shape;
    bool is_capital, follows_space;
} Term;

typedef struct {
    uint32_t count;
    Term items[MAX_TERMS];
} Terms;

/* `tokens` are those of the same text. */
Error terms_split(const Vocabulary *vocabulary, Text text, const Tokens *tokens, Terms *terms);
