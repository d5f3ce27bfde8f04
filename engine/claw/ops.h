/* Layer 2: the encoder's steps.
 * Activations are Q12 in int32, within ACTIVATION_LIMIT, so no product overflows. */
#pragma once

#include "kernel.h"

enum {
    Q = 12,
    /* Tokens for each pass over the weights: nearly every request in one, and a small pool. */
    TILE = 32,
};

typedef struct {
    const Kernel *kernel;
    int8_t *quantised; /* TILE rows of the widest input */
    void *scratch;
} Multiplier;

typedef struct {
    int32_t *values;
    uint32_t tokens, size;
} Rows;

/* At most TILE tokens. Each is quantised to int8 with its own scale. */
void op_linear(const Multiplier *multiplier, const Linear *linear, Rows input, int32_t *output);

/* rows = LayerNorm(rows + addend) */
void op_add_norm(const Kernel *kernel, const Norm *norm, Rows rows, const int32_t *addend);

void op_gelu(const int16_t *table, Rows rows);

/* One head's output for one query. */
void op_attend(const Kernel *kernel, const Head *head, const int32_t *query, int32_t *output);

/* The mean of the rows, scaled to length one. */
void op_pool(Rows rows, int32_t *output);
