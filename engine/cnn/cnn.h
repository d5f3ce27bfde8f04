/* A network that is ready to run: its mapped file, and one pool for everything that is written. */
#pragma once

#include "../core/mapped.h"
#include "../core/pool.h"
#include "layers.h"

typedef struct {
    Mapped file;
    Plan plan;
    Pool pool;
    Layer *layers;
    Workspace workspace;
    int8_t *input; /* in the arena: a run overwrites it */
    const int8_t *output;
    uint8_t *text; /* for the front end: cnn_text_size() bytes */
} Cnn;

/* The input in hex with a carriage return, and the output in hex with a NUL. */
static inline size_t cnn_text_size(const Plan *plan) {
    return 2 * (plan->input_size + plan->output_size + 1);
}

Error cnn_open(Cnn *cnn, const char *path);

/* From `input` to `output`. */
Error cnn_run(Cnn *cnn);
