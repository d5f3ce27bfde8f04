/* MAX_POOL and AVERAGE_POOL work on levels, as TFLite's do; MEAN moves to the output's scale.
 * Padding never counts. */
#include "layers.h"

/* Returns how many inputs the window covers, which the loader made at least one. */
static uint32_t clip(const Axis *axis, uint32_t output, uint32_t inputs, uint32_t *first) {
    uint32_t start = window_start(axis, output), end = start + axis->size;
    *first = start < inputs ? start : 0;
    return (end < inputs ? end : inputs) - *first;
}

/* Inlined for each width and each way to combine. */
__attribute__((always_inline)) static inline void combine(Region region, uint32_t item, bool most,
                                                          int32_t *results) {
    for (uint32_t channel = 0; channel < region.channels; channel++) {
        int32_t result = most ? INT32_MIN : 0;
        for (uint32_t row = 0; row < region.rows; row++)
            for (uint32_t column = 0; column < region.columns; column++) {
                int32_t level = load(region.first, item,
                                     row * region.row_size + column * region.channels + channel);
                if (most)
                    result = level > result ? level : result;
                else
                    result = (int32_t)((uint32_t)result + (uint32_t)level);
            }
        results[channel] = result;
    }
}

static void finish(const Layer *layer, const int32_t *results, uint32_t count, int8_t *output) {
    Bounds bounds = bounds_of(layer), levels = {layer->low, layer->high, 0};
    for (uint32_t channel = 0; channel < layer->output.channels; channel++) {
        int32_t level = results[channel];
        if (layer->kind == MEAN) {
            int32_t sum = (int32_t)((uint32_t)level - count * (uint32_t)layer->input.zero);
            level = to_level(rescale(sum, layer->mean_scale), bounds);
        } else if (layer->kind == AVERAGE_POOL) {
            uint32_t magnitude =
                ((level < 0 ? -(uint32_t)level : (uint32_t)level) + count / 2) / count;
            level = (int32_t)(level < 0 ? -magnitude : magnitude);
        }
        store(output, layer->output.item, channel, to_level(level, levels));
    }
}

void run_pooling(const Layer *layer, const Workspace *workspace) {
    Tensor input = layer->input, output = layer->output;
    const Kernels *kernels = workspace->kernels;
    int32_t *results = workspace->scratch;
    bool most = layer->kind == MAX_POOL;
    Region region = {.channels = input.channels, .row_size = input.width * input.channels};
    for (uint32_t y = 0, top, left; y < output.height; y++) {
        region.rows = clip(&layer->rows, y, input.height, &top);
        for (uint32_t x = 0; x < output.width;
             x++, output.values += output.channels * output.item) {
            region.columns = clip(&layer->columns, x, input.width, &left);
            region.first =
                input.values + (top * region.row_size + left * input.channels) * input.item;
            if (input.item == 1 && most && kernels->maximum) {
                kernels->maximum(layer, &region, output.values);
                continue;
            }
            if (input.item == 2)
                combine(region, 2, most, results);
            else if (most)
                combine(region, 1, true, results);
            else if (kernels->total)
                kernels->total(&region, results);
            else
                combine(region, 1, false, results);
            finish(layer, results, region.rows * region.columns, output.values);
        }
    }
}
