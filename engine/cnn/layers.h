/* What each kind of layer computes. A layer's input and its output both lie in the arena. */
#pragma once

#include "kernel.h"

typedef struct {
    const Kernels *kernels;
    void *scratch; /* the plan's scratch_size bytes */
} Workspace;

void layer_run(const Layer *layer, const Workspace *workspace);

void run_convolution(const Layer *layer, const Workspace *workspace);
void run_depthwise(const Layer *layer, const Workspace *workspace);
void run_wide(const Layer *layer);
void run_pooling(const Layer *layer, const Workspace *workspace);
void run_softmax(const Layer *layer);

/* The scratch bytes of an int8 convolution, depthwise or dense layer.
 * The toolchain's cnn/arena.py makes the same sum. */
uint64_t convolution_scratch(const Layer *layer);

typedef int16_t __attribute__((may_alias)) Short;

static inline int32_t load(const int8_t *values, uint32_t item, uint32_t index) {
    return item == 1 ? values[index] : ((const Short *)values)[index];
}

static inline void store(int8_t *values, uint32_t item, uint32_t index, int32_t level) {
    if (item == 1)
        values[index] = (int8_t)level;
    else
        ((Short *)values)[index] = (int16_t)level;
}

/* Relative to the zero point, so that adding it cannot overflow. */
typedef struct {
    int32_t low, high, zero;
} Bounds;

static inline Bounds bounds_of(const Layer *layer) {
    return (Bounds){layer->low - layer->output.zero, layer->high - layer->output.zero,
                    layer->output.zero};
}

static inline int32_t to_level(int32_t value, Bounds bounds) {
    value = value < bounds.low ? bounds.low : value;
    return (value > bounds.high ? bounds.high : value) + bounds.zero;
}

/* Where an output's window begins.
 * In the padding before the input, it wraps past every valid coordinate. */
static inline uint32_t window_start(const Axis *axis, uint32_t output) {
    return output * axis->stride - axis->before;
}
