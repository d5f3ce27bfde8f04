/* Layer 2: the transformer encoder, from tokens to sentence vectors. */
#pragma once

#include "../core/pool.h"
#include "ops.h"
#include "tokenizer.h"

typedef enum {
    HIDDEN,
    WIDE,
    ATTENDED,
    DELTA,
    SCORES,
    QUANTISED,
    SCRATCH,
    TAPPED, /* the output of the model's tapped layer */
    TOTALS, /* int64 scores: of each intent, or three rows of each tag's */
    TRAIL,  /* the tagger's way back from each term and tag */
    BUFFER_COUNT
} Buffer;

typedef struct {
    Kernel kernel;
    size_t sizes[BUFFER_COUNT];
    void *buffers[BUFFER_COUNT];
} Workspace;

/* Sizes the buffers for the model's longest input, and returns the pool blocks that they need. */
size_t workspace_plan(Workspace *workspace, const Model *model);
Error workspace_take(Workspace *workspace, Pool *pool);
void workspace_give(Workspace *workspace, Pool *pool);

/* Vectors of length one in Q12, with `model->hidden` items. They live in the workspace. */
typedef struct {
    const int32_t *last;
    const int32_t *tapped; /* NULL if the model taps no layer */
} Sentence;

Sentence encode(const Model *model, const Workspace *workspace, const Tokens *tokens);

/* After `encode`: a row of `linear`'s outputs for each token in the tapped layer. */
const int32_t *project_tapped(const Model *model, const Workspace *workspace, const Tokens *tokens,
                              const Linear *linear);
