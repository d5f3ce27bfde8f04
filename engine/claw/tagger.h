/* Layer 2: finds a request's values, with a conditional random field over its terms. */
#pragma once

#include "encoder.h"
#include "terms.h"

typedef struct {
    uint32_t name;
    uint16_t start, end; /* bytes of the request */
} Span;

typedef struct {
    uint32_t count;
    Span items[PICO_CLAW_MAX_VALUES];
} Spans;

/* The first values that `intent` can take. It reads what `encode` left in the workspace. */
void tagger_find(const Model *model, const Workspace *workspace, const Tokens *tokens,
                 const Terms *terms, uint32_t intent, Spans *spans);
