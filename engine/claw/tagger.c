#include "tagger.h"

#include "term_features.h"

/* Tag 0 is outside every value. Tag 1 + 2n begins a value of name n, and the next continues it. */
static bool begins(uint32_t tag) { return tag % 2; }
static bool continues(uint32_t tag) { return tag && !begins(tag); }

/* The tags that one intent allows, in order, so a place among them begins or continues as its tag
 * does. */
typedef struct {
    uint32_t count;
    uint16_t tags[MAX_TAGS];
} Allowed;

static const int64_t IMPOSSIBLE = INT64_MIN / 2;

static void list_tags(const Tagger *tagger, uint32_t intent, Allowed *allowed) {
    const uint8_t *takes = tagger->takes + (size_t)intent * tagger->names.count;
    allowed->count = 1;
    allowed->tags[0] = 0;
    for (uint32_t name = 0; name < tagger->names.count; name++) {
        if (!takes[name]) continue;
        allowed->tags[allowed->count++] = (uint16_t)(1 + 2 * name);
        allowed->tags[allowed->count++] = (uint16_t)(2 + 2 * name);
    }
}

/* The best score with which a path reaches `place`, and in `from` the place before it. */
static int64_t best_way_to(const Tagger *tagger, const Allowed *allowed, const int64_t *before,
                           uint32_t place, uint16_t *from) {
    const int16_t *transitions = tagger->transitions + allowed->tags[place] * tagger->tag_count;
    uint32_t first = continues(place) ? place - 1 : 0;
    uint32_t last = continues(place) ? place : allowed->count - 1;
    int64_t best = INT64_MIN;
    for (uint32_t earlier = first; earlier <= last; earlier++) {
        int64_t score = before[earlier] + transitions[allowed->tags[earlier]] * Q10_IN_Q12;
        if (score > best) {
            best = score;
            *from = (uint16_t)earlier;
        }
    }
    return best;
}

/* Viterbi's algorithm. A tie goes to the earlier tag. */
static void best_path(const Model *model, const Workspace *workspace, const int32_t *by_token,
                      const Terms *terms, uint32_t intent, const Allowed *allowed, uint16_t *path) {
    const Tagger *tagger = &model->tagger;
    int64_t *own = workspace->buffers[TOTALS];
    int64_t *before = own + tagger->tag_count, *after = before + tagger->tag_count;
    uint16_t *trail = workspace->buffers[TRAIL];
    for (uint32_t index = 0; index < terms->count; index++) {
        const int32_t *row = by_token + terms->items[index].token * tagger->linear.weights.rows;
        for (uint32_t tag = 0; tag < tagger->tag_count; tag++) own[tag] = row[tag];
        features_score_tags(tagger, terms, index, intent, own);
        for (uint32_t place = 0; place < allowed->count; place++) {
            uint16_t *from = &trail[index * allowed->count + place];
            if (index)
                after[place] = best_way_to(tagger, allowed, before, place, from);
            else
                after[place] = continues(place) ? IMPOSSIBLE : 0;
            after[place] += own[allowed->tags[place]];
        }
        int64_t *spare = before;
        before = after;
        after = spare;
    }
    uint32_t place = 0;
    for (uint32_t other = 1; other < allowed->count; other++)
        if (before[other] > before[place]) place = other;
    for (uint32_t index = terms->count; index--;) {
        path[index] = allowed->tags[place];
        if (index) place = trail[index * allowed->count + place];
    }
}

void tagger_find(const Model *model, const Workspace *workspace, const Tokens *tokens,
                 const Terms *terms, uint32_t intent, Spans *spans) {
    Allowed allowed;
    uint16_t path[MAX_TERMS];
    spans->count = 0;
    if (!model->tagger.names.count || !terms->count) return;
    list_tags(&model->tagger, intent, &allowed);
    if (allowed.count == 1) return;
    const int32_t *by_token = project_tapped(model, workspace, tokens, &model->tagger.linear);
    best_path(model, workspace, by_token, terms, intent, &allowed, path);
    for (uint32_t index = 0; index < terms->count; index++) {
        const Term *term = &terms->items[index];
        if (begins(path[index])) {
            if (spans->count == PICO_CLAW_MAX_VALUES) return;
            spans->items[spans->count++] = (Span){path[index] / 2, term->start, term->end};
        } else if (continues(path[index]) && spans->count) {
            spans->items[spans->count - 1].end = term->end;
        }
    }
}
