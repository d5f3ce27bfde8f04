/* What the counting programs share: a network with an input, and a filter in its original order. */
#pragma once

#include "../../engine/cnn/cnn.h"
#include "../counting.h"

static inline void open_subject(Cnn *cnn, const char *model, const char *input) {
    FILE *file = fopen(input, "rb");
    CHECK(file && !cnn_open(cnn, model) && fread(cnn->input, cnn->plan.input_size, 1, file) == 1);
    fclose(file);
}

static inline bool has_filter(const Layer *layer) { return layer->kind <= DENSE; }

/* The weights of one output channel. */
static inline uint32_t filter_depth(const Layer *layer) {
    return layer->rows.size * layer->columns.size *
           (layer->kind == DEPTHWISE ? 1 : layer->input.channels);
}

/* [channel][row][column][input] */
static inline int8_t *filter_weights(const Layer *layer) {
    uint32_t depth = filter_depth(layer), step = layer->kind == DEPTHWISE ? 1 : 4;
    uint32_t stored = layer->kind == DEPTHWISE ? depth : whole_blocks(depth);
    int8_t *weights = zeros(layer->output.channels, depth + 1);
    for (uint32_t channel = 0; channel < layer->output.channels; channel++) {
        const int8_t *block =
            (const int8_t *)layer->filter.weights + channel / BLOCK * BLOCK * stored;
        for (uint32_t i = 0; i < depth; i++)
            weights[channel * depth + i] =
                block[(i / step * BLOCK + channel % BLOCK) * step + i % step];
    }
    return weights;
}

/* The same values as floats. Their true scale is not in the file, and changes no count. */
static inline float *as_floats(const int8_t *values, size_t count, int32_t zero) {
    float *floats = zeros(count, sizeof(float));
    for (size_t i = 0; i < count; i++) floats[i] = (float)(values[i] - zero) * 0.0137f;
    return floats;
}
