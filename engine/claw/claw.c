#include "claw.h"

#include <string.h>

#include "../core/utf8.h"
#include "phrase.h"

enum { TOP = PICO_CLAW_TOP };

static int64_t dot(const ByteMatrix *matrix, uint32_t row, const int32_t *vector, uint32_t size) {
    const int8_t *values = matrix->values + (size_t)row * size;
    int32_t sum = 0;
    for (uint32_t i = 0; i < size; i++) sum += values[i] * vector[i];
    return (int64_t)sum * matrix->scales[row] >> 24;
}

/* Returns how many places were filled. A tie goes to the earlier intent. */
static unsigned rank(const Model *model, const int32_t *vector, int32_t exact, uint32_t best[TOP]) {
    const Intents *intents = &model->intents;
    int64_t scores[TOP];
    unsigned filled = 0;
    for (uint32_t intent = 0; intent < intents->count; intent++) {
        int64_t score = dot(&intents->head, intent, vector, model->hidden) + intents->bias[intent];
        if ((int32_t)intent == exact) score = INT64_MAX;
        unsigned place = filled < TOP ? filled++ : TOP;
        for (; place && score > scores[place - 1]; place--) {
            if (place < TOP) {
                scores[place] = scores[place - 1];
                best[place] = best[place - 1];
            }
        }
        if (place < TOP) {
            scores[place] = score;
            best[place] = intent;
        }
    }
    return filled;
}

static bool is_near(const Model *model, uint32_t intent, const int32_t *vector) {
    const Intents *intents = &model->intents;
    return dot(&intents->centroids, intent, vector, model->hidden) >= intents->threshold;
}

/* A control character would break the framing of a reply, so it is refused along with bad UTF-8. */
static Error copy_text(const Strings *strings, uint32_t index, size_t max_characters, char *copy) {
    Text text;
    TRY(strings_get(strings, index, &text));
    if (text.size > max_characters * UTF8_MAX_BYTES) return E_MALFORMED;
    memcpy(copy, text.bytes, text.size);
    copy[text.size] = 0;
    for (size_t i = 0; i < text.size; i++)
        if ((uint8_t)copy[i] < ' ') return E_MALFORMED;
    long length = utf8_length((const uint8_t *)copy, text.size);
    return length < 0 || (size_t)length > max_characters ? E_MALFORMED : OK;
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

    const int32_t *vector = encode(model, &claw->workspace, &tokens);
    uint32_t best[TOP] = {0};
    unsigned filled = rank(model, vector, exact, best);
    /* Texts that the vocabulary cannot spell all encode alike, so their cosine means nothing. */
    bool readable = 2 * tokens.unknown <= units;
    bool in_scope = exact >= 0 || (readable && is_near(model, best[0], vector));

    *answer = (PicoClawAnswer){0};
    for (unsigned i = 0; i < filled; i++)
        TRY(copy_text(&intents->names, best[i], PICO_CLAW_MAX_NAME, answer->intents[i]));
    TRY(copy_text(&intents->replies, in_scope ? best[0] : intents->count, PICO_CLAW_MAX_REPLY,
                  answer->reply));
    return in_scope ? OK : E_OUT_OF_SCOPE;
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
