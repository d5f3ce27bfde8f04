#include "tokenizer.h"

#include <string.h>

#include "characters.h"

enum {
    MAX_WORD_CHARACTERS = 100, /* BERT calls a longer word unknown */
    MAX_WORD_BYTES = 520,      /* a request with no space in it, and Unigram's mark */
};

static const Text WORD_MARK = {(const uint8_t *)"\u2581", 3}; /* Unigram's, before each word */

typedef struct {
    uint8_t bytes[MAX_WORD_BYTES];
    uint16_t sources[MAX_WORD_BYTES]; /* where in the text each byte's character starts */
    size_t size, characters;
} Word;

typedef struct {
    const Vocabulary *vocabulary;
    uint32_t limit;
    Tokens *tokens;
    Word word;
} Tokenizer;

/* WordPiece stores a unit that continues a word with "##" before it. */
static bool find_unit(const Vocabulary *vocabulary, Text piece, bool continues, uint32_t *id) {
    Text marks = {(const uint8_t *)"##", continues ? 2 : 0};
    uint32_t hash = fnv1a(fnv1a(FNV_START, marks), piece);
    for (uint32_t probe = 0; probe < vocabulary->slot_count; probe++) {
        Text unit;
        *id = vocabulary->slots[(hash + probe) & (vocabulary->slot_count - 1)] - 1;
        /* A free slot wraps to no unit at all. */
        if (strings_get(&vocabulary->units, *id, &unit)) return false;
        if (unit.size == marks.size + piece.size && !memcmp(unit.bytes, "##", marks.size) &&
            !memcmp(unit.bytes + marks.size, piece.bytes, piece.size))
            return true;
    }
    return false;
}

static void push(Tokenizer *tokenizer, uint32_t id, uint16_t start) {
    Tokens *tokens = tokenizer->tokens;
    if (tokens->count == tokenizer->limit - 1) return;
    tokens->unknown += tokens->count && id == tokenizer->vocabulary->unknown;
    tokens->starts[tokens->count] = start;
    tokens->ids[tokens->count++] = id;
}

static bool is_boundary(const Word *word, size_t at) {
    return at == word->size || starts_character(word->bytes[at]);
}

static bool push_longest_matches(Tokenizer *tokenizer) {
    const Word *word = &tokenizer->word;
    if (word->characters > MAX_WORD_CHARACTERS) return false;
    for (size_t start = 0, end; start < word->size; start = end) {
        uint32_t id = 0;
        for (end = word->size; end > start; end--) {
            Text piece = {word->bytes + start, end - start};
            if (is_boundary(word, end) && find_unit(tokenizer->vocabulary, piece, start > 0, &id))
                break;
        }
        if (end == start) return false;
        push(tokenizer, id, word->sources[start]);
    }
    return true;
}

static void split_wordpiece(Tokenizer *tokenizer) {
    Tokens *tokens = tokenizer->tokens;
    uint32_t count = tokens->count, unknown = tokens->unknown;
    if (push_longest_matches(tokenizer)) return;
    tokens->count = count;
    tokens->unknown = unknown;
    push(tokenizer, tokenizer->vocabulary->unknown, tokenizer->word.sources[0]);
}

/* The best way found to spell a word up to some byte, by its last unit. */
typedef struct {
    int32_t score;
    uint32_t id;
    uint16_t start, next;
} Spelling;

/* The units whose scores have the highest sum. A character that no unit spells is unknown. */
static void split_unigram(Tokenizer *tokenizer) {
    const Vocabulary *vocabulary = tokenizer->vocabulary;
    const Word *word = &tokenizer->word;
    Spelling best[MAX_WORD_BYTES + 1];
    for (size_t end = 0; end <= word->size; end++)
        best[end] = (Spelling){.score = end ? INT32_MIN : 0};
    for (size_t start = 0; start < word->size; start++) {
        if (best[start].score == INT32_MIN) continue;
        bool is_single = true;
        for (size_t end = start + 1; end <= word->size; end++) {
            if (!is_boundary(word, end)) continue;
            if (!is_single && end - start > vocabulary->longest_unit) break;
            uint32_t id;
            bool found = find_unit(vocabulary, (Text){word->bytes + start, end - start}, 0, &id);
            if (!found) id = vocabulary->unknown;
            int32_t score = best[start].score + vocabulary->scores[id];
            if ((found || is_single) && score > best[end].score)
                best[end] = (Spelling){score, id, (uint16_t)start, 0};
            is_single = false;
        }
    }
    for (size_t end = word->size; end; end = best[end].start)
        best[best[end].start].next = (uint16_t)end;
    for (size_t start = 0; start < word->size; start = best[start].next)
        push(tokenizer, best[best[start].next].id, word->sources[start]);
}

static void end_word(Tokenizer *tokenizer) {
    if (tokenizer->vocabulary->scores)
        split_unigram(tokenizer);
    else
        split_wordpiece(tokenizer);
    tokenizer->word.size = tokenizer->word.characters = 0;
}

static void append(Word *word, Text text, size_t source) {
    if (text.size > MAX_WORD_BYTES - word->size) {
        word->characters = MAX_WORD_CHARACTERS + 1;
        return;
    }
    for (size_t i = 0; i < text.size; i++) {
        word->sources[word->size] = (uint16_t)source;
        word->bytes[word->size++] = text.bytes[i];
        word->characters += starts_character(text.bytes[i]);
    }
}

static void read_character(Tokenizer *tokenizer, Character character, size_t at) {
    bool is_unigram = tokenizer->vocabulary->scores;
    /* Unigram splits at spaces only, since its units may span several ideographs. */
    bool is_alone = character.kind == CHAR_ALONE && !is_unigram;
    if (character.kind == CHAR_SPACE || is_alone) end_word(tokenizer);
    if (character.kind == CHAR_SPACE || character.kind == CHAR_DROP) return;
    if (is_unigram && !tokenizer->word.size) append(&tokenizer->word, WORD_MARK, at);
    append(&tokenizer->word, character.folded, at);
    if (is_alone) end_word(tokenizer);
}

Error tokenize(const Vocabulary *vocabulary, Text text, uint32_t limit, Tokens *tokens) {
    Tokenizer tokenizer = {.vocabulary = vocabulary, .limit = limit, .tokens = tokens};
    tokens->count = tokens->unknown = 0;
    push(&tokenizer, vocabulary->start, 0);
    Character character;
    for (size_t at = 0; at < text.size; at += character.size) {
        TRY(character_at(vocabulary, text, at, &character));
        read_character(&tokenizer, character, at);
    }
    end_word(&tokenizer);
    tokens->starts[tokens->count] = (uint16_t)text.size;
    tokens->ids[tokens->count++] = vocabulary->end;
    return OK;
}
