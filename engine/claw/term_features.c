#include "term_features.h"

typedef enum { NOTHING, SPELLING, SHAPE, CAPITAL, INTENT } Property;

/* A property of the term that lies `offset` places from the one being scored. */
typedef struct {
    int8_t property, offset;
} Fact;

/* Each feature joins two facts. Its place in this list is part of its key, and so of the format. */
// clang-format off
static const Fact FEATURES[][2] = {
    {{SPELLING, 0},  {NOTHING, 0}},
    {{SPELLING, -1}, {SPELLING, 0}},
    {{SPELLING, -2}, {NOTHING, 0}},
    {{SPELLING, -1}, {NOTHING, 0}},
    {{SPELLING, 1},  {NOTHING, 0}},
    {{SPELLING, 2},  {NOTHING, 0}},
    {{SPELLING, -2}, {SPELLING, -1}},
    {{SPELLING, 0},  {SPELLING, 1}},
    {{SPELLING, 1},  {SPELLING, 2}},
    {{SHAPE, 0},     {NOTHING, 0}},
    {{SHAPE, -1},    {SHAPE, 0}},
    {{SHAPE, 0},     {SHAPE, 1}},
    {{CAPITAL, -1},  {NOTHING, 0}},
    {{CAPITAL, 0},   {NOTHING, 0}},
    {{CAPITAL, 1},   {NOTHING, 0}},
    {{INTENT, 0},    {NOTHING, 0}},
    {{INTENT, 0},    {SPELLING, -1}},
    {{INTENT, 0},    {SPELLING, 0}},
    {{INTENT, 0},    {SPELLING, 1}},
};
// clang-format on

enum {
    FEATURE_COUNT = sizeof FEATURES / sizeof *FEATURES,
    NGRAM_COUNT = 2, /* the first features of the list, which the intents use */
    ABSENT = 0,      /* a fact that keeps its feature from counting */
    PLAIN = 1,       /* a fact with no more to say, such as the spelling beyond either end */
};

typedef struct {
    const Terms *terms;
    uint32_t index, intent;
} Place;

static uint32_t value_of(Fact fact, Place place) {
    uint32_t index = place.index + (uint32_t)fact.offset;
    const Term *term = index < place.terms->count ? &place.terms->items[index] : NULL;
    switch (fact.property) {
    case SPELLING:
        return term ? term->hash : PLAIN;
    case SHAPE:
        return term ? 2u * term->shape + term->follows_space : PLAIN;
    case CAPITAL:
        return term && term->is_capital ? PLAIN : ABSENT;
    case INTENT:
        return place.intent + 1;
    default:
        return PLAIN;
    }
}

static uint32_t mix(uint32_t key, uint32_t value) {
    key = (key ^ value) * 0x9E3779B1u;
    return key ^ key >> 15;
}

static void add_weights(const SparseTable *table, uint32_t key, int64_t *scores) {
    uint32_t low = 0;
    for (uint32_t high = table->count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (table->entries[middle].key < key)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < table->count && table->entries[low].key == key; low++) {
        SparseEntry entry = table->entries[low];
        if (entry.row < table->rows) scores[entry.row] += entry.weight * Q10_IN_Q12;
    }
}

static void add_features(const SparseTable *table, uint32_t count, Place place, int64_t *scores) {
    for (uint32_t feature = 0; feature < count; feature++) {
        uint32_t first = value_of(FEATURES[feature][0], place);
        uint32_t second = value_of(FEATURES[feature][1], place);
        if (first != ABSENT) add_weights(table, mix(mix(mix(1, feature), first), second), scores);
    }
}

void features_score_intents(const Intents *intents, const Terms *terms, int64_t *scores) {
    /* One place past the end pairs the last term with the end of the request. */
    for (uint32_t index = 0; index <= terms->count; index++)
        add_features(&intents->ngrams, NGRAM_COUNT, (Place){terms, index, 0}, scores);
}

void features_score_tags(const Tagger *tagger, const Terms *terms, uint32_t index, uint32_t intent,
                         int64_t *scores) {
    add_features(&tagger->features, FEATURE_COUNT, (Place){terms, index, intent}, scores);
}
