#include "terms.h"

#include "characters.h"

static Shape shape_of(Character character) {
    if (character.kind == CHAR_ALONE) return SHAPE_ALONE;
    Text folded = character.folded;
    bool is_digit = folded.size && folded.bytes[0] >= '0' && folded.bytes[0] <= '9';
    return is_digit ? SHAPE_DIGITS : SHAPE_LETTERS;
}

/* Whether a punctuation mark before a digit is part of the number, as in -5, 22.5, 1,500 and 7:30.
 * `last` is the term that it touches, or NULL. A full-width comma parts two numbers. */
static bool is_in_number(Character mark, const Term *last) {
    if (mark.folded.size != 1) return false;
    uint8_t sign = mark.folded.bytes[0];
    if (!last || last->shape == SHAPE_ALONE) return sign == '-' || (sign == '.' && !last);
    return last->shape == SHAPE_DIGITS &&
           (sign == '.' || sign == ':' || (sign == ',' && mark.size == 1));
}

static bool is_digit_at(const Vocabulary *vocabulary, Text text, size_t at) {
    Character character;
    return at < text.size && !character_at(vocabulary, text, at, &character) &&
           character.kind == CHAR_WORD && shape_of(character) == SHAPE_DIGITS;
}

static uint16_t token_at(const Tokens *tokens, uint16_t token, size_t at) {
    while (token + 2u < tokens->count && tokens->starts[token + 1] <= at) token++;
    return token;
}

Error terms_split(const Vocabulary *vocabulary, Text text, const Tokens *tokens, Terms *terms) {
    Term *last = NULL;
    bool follows_space = true;
    Character character;
    terms->count = 0;
    for (size_t at = 0; at < text.size; at += character.size) {
        TRY(character_at(vocabulary, text, at, &character));
        follows_space |= character.kind == CHAR_SPACE;
        /* A combining accent is dropped from the spelling, but belongs to its letter. */
        if (character.kind == CHAR_DROP && !follows_space && character.size > 1)
            last->end = (uint16_t)(at + character.size);
        if (character.kind == CHAR_SPACE || character.kind == CHAR_DROP) continue;

        Shape shape = shape_of(character);
        if (shape == SHAPE_ALONE && is_in_number(character, follows_space ? NULL : last) &&
            is_digit_at(vocabulary, text, at + character.size))
            shape = SHAPE_DIGITS;
        if (follows_space || shape == SHAPE_ALONE || shape != last->shape) {
            if (terms->count == MAX_TERMS) return E_TOO_LONG;
            uint16_t token = token_at(tokens, last ? last->token : 0, at);
            bool is_capital = text.bytes[at] >= 'A' && text.bytes[at] <= 'Z';
            last = &terms->items[terms->count++];
            *last = (Term){FNV_START, (uint16_t)at, 0, token, shape, is_capital, follows_space};
        }
        last->hash = fnv1a(last->hash, character.folded);
        last->end = (uint16_t)(at + character.size);
        follows_space = false;
    }
    return OK;
}
