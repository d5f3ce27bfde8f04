/* Layer 2: the transformer encoder, from tokens to one sentence vector. */
#pragma once

#include "../core/pool.h"
#include "ops.h"
#include "tokenizer.h"

typedef enum { HIDDEN, WIDE, ATTENDED, DELTA, SCORES, QUANTISED, SCRATCH, BUFFER_COUNT } Buffer;

typedef struct {
    Kernel kernel;
    size_t sizes[BUFFER_COUNT];
    void *buffers[BUFFER_COUNT];
} Workspace;

/* Sizes the buffers for the model's longest input, and returns the pool blocks that they need. */
size_t workspace_plan(Workspace *workspace, const Model *model);
Error workspace_take(Workspace *workspace, Pool *pool);
void workspace_give(Workspace *workspace, Pool *pool);

/* A vector of length one in Q12, with `model->hidden` items. It lives in the workspace. */
const int32_t *encode(const Model *model, const Workspace *workspace, const Tokens *tokens);
