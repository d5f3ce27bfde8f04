/* What the timing programs share: a network with an input, the timing of its layers, and a filter
 * in its original order. */
#pragma once

#include "../../engine/cnn/cnn.h"
#include "../../engine/core/mapped.h"
#include "../../engine/core/resident.h"
#include "../counting.h"

enum { PASSES = 4 };

typedef struct {
    PicoCnn *cnn;
    int8_t *input; /* a copy, since later layers reuse its place in the arena */
} Subject;

static inline void restore_input(const Subject *subject) {
    memcpy(subject->cnn->input, subject->input, subject->cnn->plan.input_size);
}

static inline void open_subject(Subject *subject, const char *model, const char *input) {
    FILE *file = fopen(input, "rb");
    Mapped mapped;
    size_t size;
    void *arena;
    CHECK(file && !mapped_open(&mapped, model));
    CHECK(!pico_cnn_arena_size(mapped.bytes, mapped.size, &size) && !map_resident(size, &arena));
    CHECK(!pico_cnn_open(&subject->cnn, mapped.bytes, mapped.size, arena, size));
    subject->input = zeros(subject->cnn->plan.input_size, 1);
    CHECK(fread(subject->input, subject->cnn->plan.input_size, 1, file) == 1 && !fclose(file));
    restore_input(subject);
}

/* Each layer's least nanoseconds. Layers run in the network's order, so each
 * finds the caches as the one before left them, and not warmed by a run of its own. */
static inline long long *time_layers(const Subject *subject, void (*run_layer)(uint32_t index)) {
    uint32_t count = subject->cnn->plan.layer_count;
    long long *least = zeros(count, sizeof *least);
    for (int pass = 0; pass < PASSES; pass++) {
        restore_input(subject);
        for (uint32_t index = 0; index < count; index++) {
            long long took = TIME(1, run_layer(index));
            if (!pass || took < least[index]) least[index] = took;
        }
    }
    return least;
}

static inline void print_times(const long long *times, uint32_t count) {
    for (uint32_t index = 0; index < count; index++) printf("%lld ", times[index]);
    putchar('\n');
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

/* The same values as floats. Their true scale is not in the file, and changes no time. */
static inline float *as_floats(const int8_t *values, size_t count, int32_t zero) {
    float *floats = zeros(count, sizeof(float));
    for (size_t i = 0; i < count; i++) floats[i] = (float)(values[i] - zero) * 0.0137f;
    return floats;
}
