/* Convolutions with 16-bit weights and 64-bit sums, for the few layers that int8 would spoil.
 * Either tensor may have either width. Weights are [channel][row][column][input]. */
#include "layers.h"

static int64_t dot(const Tensor *input, uint32_t at, const int16_t *weights, uint32_t count) {
    int64_t sum = 0;
    for (uint32_t i = 0; i < count; i++)
        sum += (int64_t)(load(input->values, input->item, at + i) - input->zero) * weights[i];
    return sum;
}

static int64_t window_sum(const Layer *layer, uint32_t y, uint32_t x, uint32_t channel) {
    const Tensor *input = &layer->input;
    const Axis *rows = &layer->rows, *columns = &layer->columns;
    bool depthwise = layer->kind == WIDE_DEPTHWISE;
    uint32_t first = depthwise ? channel : 0, count = depthwise ? 1 : input->channels;
    const int16_t *weights =
        (const int16_t *)layer->filter.weights + channel * rows->size * columns->size * count;
    int64_t sum = 0;
    for (uint32_t i = 0, row = window_start(rows, y); i < rows->size; i++, row += rows->dilation)
        for (uint32_t j = 0, column = window_start(columns, x); j < columns->size;
             j++, column += columns->dilation) {
            if (row < input->height && column < input->width)
                sum += dot(input, (row * input->width + column) * input->channels + first, weights,
                           count);
            weights += count;
        }
    return sum;
}

void run_wide(const Layer *layer) {
    Tensor output = layer->output;
    Bounds bounds = bounds_of(layer);
    for (uint32_t y = 0, to = 0; y < output.height; y++)
        for (uint32_t x = 0; x < output.width; x++)
            for (uint32_t channel = 0; channel < output.channels; channel++) {
                int32_t value = rescale_finely(window_sum(layer, y, x, channel),
                                               &layer->filter.fine_scales[channel]);
                store(output.values, output.item, to++, to_level(value, bounds));
            }
}
