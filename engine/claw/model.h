/* Layer 4: a .pcla file as typed views of its bytes. The toolchain's intents/pcla.py writes it,
 * and docs/pico-claw.md describes it.
 * Shapes are checked here and copied out. Indexes in arrays are checked where they are used. */
#pragma once

#include "../core/container.h"

enum {
    FORMAT_VERSION = 2,
    MAX_LAYERS = 24,
    MAX_HIDDEN = 1024,
    MAX_WIDTH = 4096,
    MAX_TOKENS = 512,
    GROUP = 64,    /* weights that share a scale and a zero point */
    ROW_BLOCK = 4, /* a kernel may take this many rows at once */
    GELU_STEPS = 128,
    MAX_VALUE_NAMES = 128,
    MAX_TAGS = 1 + 2 * MAX_VALUE_NAMES,
    Q10_IN_Q12 = 4,
};

/* INT4. Byte j of a group holds column j in its high nibble and column 32 + j in its low one.
 * weight = (nibble - zero) * scale / 2^shift, where a group's metadata is scale << 4 | zero. */
typedef struct {
    uint32_t rows, groups, shift;
    const uint16_t *metadata;
    const uint8_t *nibbles;
} Matrix;

/* int8. weight = value * its row's scale / 2^24. */
typedef struct {
    const int32_t *scales;
    const int8_t *values;
} ByteMatrix;

typedef struct {
    Matrix weights;
    const int32_t *bias;
} Linear;

typedef struct {
    const int16_t *gain, *bias;
} Norm;

typedef struct {
    uint32_t heads, width;
    Linear query_key_value, attended, expand, contract;
    Norm attention_norm, output_norm;
} Layer;

typedef enum { CHAR_WORD, CHAR_ALONE, CHAR_SPACE, CHAR_DROP } CharKind;

typedef struct {
    uint32_t first, last;
    uint16_t kind, replacement; /* an index into `replacements`; 0 leaves the character as it is */
} CharRange;

typedef struct {
    uint32_t unknown, start, end, slot_count, range_count;
    Strings units, replacements;
    const uint32_t *slots; /* a unit's index plus one; 0 is free */
    const CharRange *ranges;
    const int16_t *scores; /* Unigram's, one for each unit; NULL for WordPiece */
    uint32_t longest_unit; /* in bytes, for Unigram */
} Vocabulary;

/* The weight, in Q10, that one feature gives to one intent or tag. */
typedef struct {
    uint32_t key;
    uint16_t row;
    int16_t weight;
} SparseEntry;

typedef struct {
    uint32_t count, rows;
    const SparseEntry *entries; /* sorted by key */
} SparseTable;

typedef struct {
    uint32_t count, phrase_count;
    int32_t threshold; /* the least cosine with the best intent's centroid that is in scope */
    ByteMatrix head, centroids;
    const int32_t *bias;
    Strings names, replies; /* one more reply than intents: the last is for requests out of scope */
    const uint64_t *phrases;
    ByteMatrix tapped_head; /* on the tapped layer's sentence vector */
    SparseTable ngrams;
} Intents;

/* A model without values has no names, and nothing else here. */
typedef struct {
    Strings names;
    uint32_t tag_count;
    const uint8_t *takes;       /* for each intent and name, whether its requests can have one */
    Linear linear;              /* from a token in the tapped layer to each tag's score */
    const int16_t *transitions; /* in Q10, for each tag and the tag before it */
    SparseTable features;
} Tagger;

typedef struct {
    uint32_t layer_count, hidden, head_size, max_tokens;
    uint32_t tap; /* the layer, from 1, whose output the head and the tagger also read; or 0 */
    const int16_t *gelu;
    Vocabulary vocabulary;
    Matrix embeddings;
    ByteMatrix positions;
    Norm embedding_norm;
    Layer layers[MAX_LAYERS];
    Intents intents;
    Tagger tagger;
} Model;

static inline uint32_t groups_for(uint32_t columns) { return (columns + GROUP - 1) / GROUP; }

/* `bytes` is a file whose header has been checked. */
Error model_read(Model *model, const uint8_t *bytes, size_t size);
