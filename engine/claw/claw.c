#include "claw.h"

#include "../core/utf8.h"
#include "term_features.h"
#include "phrase.h"
#include "reply.h"

enum { TOP = PICO_CLAW_TOP };

static int64_t dot(const ByteMatrix *matrix, uint32_t row, const int32_t *vector, uint32_t size) {
    const int8_t *values = matrix->values + (size_t)row * size;
    int32_t sum = 0;
    for (uint32_t i = 0; i < size; i++) sum += values[i] * vector[i];
    return (int64_t)sum * matrix->scales[row] >> 24;
}

static const int64_t *score_intents(const PicoClaw *claw, Sentence sentence, const Terms *terms,
                                    int32_t exact) {
    const Intents *intents = &claw->model.intents;
    uint32_t size = claw->model.hidden;
    int64_t *scores = claw->workspace.buffers[TOTALS];
    for (uint32_t intent = 0; intent < intents->count; intent++) {
        scores[intent] = dot(&intents->head, intent, sentence.last, size) + intents->bias[intent];
        if (sentence.tapped)
            scores[intent] += dot(&intents->tapped_head, intent, sentence.tapped, size);
    }
    features_score_intents(intents, terms, scores);
    if (exact >= 0) scores[exact] = INT64_MAX;
    return scores;
}

/* Returns how many places were filled. A tie goes to the earlier intent. */
static unsigned rank(const int64_t *scores, uint32_t count, uint32_t best[TOP]) {
    unsigned filled = 0;
    for (uint32_t intent = 0; intent < count; intent++) {
        unsigned place = filled < TOP ? filled++ : TOP;
        for (; place && scores[intent] > scores[best[place - 1]]; place--)
            if (place < TOP) best[place] = best[place - 1];
        if (place < TOP) best[place] = intent;
    }
    return filled;
}

static bool is_near(const Model *model, uint32_t intent, const int32_t *vector) {
    const Intents *intents = &model->intents;
    return dot(&intents->centroids, intent, vector, model->hidden) >= intents->threshold;
}

static Error classify(const PicoClaw *claw, Text request, PicoClawAnswer *answer) {
    const Model *model = &claw->model;
    const Intents *intents = &model->intents;

    Tokens tokens;
    TRY(tokenize(&model->vocabulary, request, model->max_tokens, &tokens));
    uint32_t units = tokens.count - 2;
    if (!units) return E_EMPTY;
    int32_t exact = phrase_find(intents, request);
    if (exact >= (int32_t)intents->count) return E_MALFORMED;

    Terms terms;
    TRY(terms_split(&model->vocabulary, request, &tokens, &terms));

    Sentence sentence = encode(model, &claw->workspace, &tokens);
    uint32_t best[TOP] = {0};
    unsigned filled = rank(score_intents(claw, sentence, &terms, exact), intents->count, best);
    /* Texts that the vocabulary cannot spell all encode alike, so their cosine means nothing. */
    bool readable = 2 * tokens.unknown <= units;
    bool in_scope = exact >= 0 || (readable && is_near(model, best[0], sentence.last));

    *answer = (PicoClawAnswer){0};
    for (unsigned i = 0; i < filled; i++)
        TRY(reply_copy(&intents->names, best[i], PICO_CLAW_MAX_NAME, answer->intents[i]));
    if (!in_scope) {
        TRY(reply_copy(&intents->replies, intents->count, PICO_CLAW_MAX_REPLY, answer->reply));
        return E_OUT_OF_SCOPE;
    }
    Spans spans;
    tagger_find(model, &claw->workspace, &tokens, &terms, best[0], &spans);
    return reply_write(model, best[0], request, &spans, answer);
}

Error claw_answer(PicoClaw *claw, Text request, PicoClawAnswer *answer) {
    long length = utf8_length(request.bytes, request.size);
    if (length < 0) return E_NOT_UTF8;
    if (length > PICO_CLAW_MAX_REQUEST) return E_TOO_LONG;
    /* The last request may have been abandoned at a bus error, with its buffers still taken. */
    workspace_give(&claw->workspace, &claw->pool);
    TRY(workspace_take(&claw->workspace, &claw->pool));
    return classify(claw, request, answer);
}
