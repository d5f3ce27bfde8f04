/* Softmax over channels, to int8 in steps of 1/256. The exporter tabulates e^-d in Q31 for each
 * difference from the largest level; a 16-bit difference takes a second table for its high byte. */
#include "layers.h"

static int32_t exponential(const Layer *layer, uint32_t difference) {
    int32_t low = layer->exponentials[difference & 255] & INT32_MAX;
    if (difference < 256) return low;
    return multiply_q31(low, layer->exponentials[256 + (difference >> 8)] & INT32_MAX);
}

/* 2^62 / value, for a value with its top bit set.
 * Three Newton steps in Q29, rounded as TFLite rounds them. */
static int32_t reciprocal(uint32_t value) {
    enum { ONE = 1 << 29, FORTY_EIGHT_17THS = 1515870810, MINUS_THIRTY_TWO_17THS = -1010580540 };
    int32_t half = (int32_t)(value >> 1);
    int32_t x = FORTY_EIGHT_17THS + multiply_q31(half, MINUS_THIRTY_TWO_17THS);
    for (int step = 0; step < 3; step++) x += 4 * multiply_q31(x, ONE - multiply_q31(half, x));
    return x >= 1 << 30 ? INT32_MAX : 2 * x;
}

static void softmax_row(const Layer *layer, const int8_t *input, int8_t *output) {
    uint32_t count = layer->input.channels, item = layer->input.item;
    int32_t most = INT32_MIN;
    for (uint32_t i = 0; i < count; i++)
        if (load(input, item, i) > most) most = load(input, item, i);
    uint64_t sum = 0; /* Q19 */
    for (uint32_t i = 0; i < count; i++)
        sum += (uint32_t)divide_by_power(
            exponential(layer, (uint32_t)(most - load(input, item, i))), 12);
    /* From a sum of 512, every share is under half a step.
     * Only a damaged table gives a sum under 1. */
    bool vanishes = sum >= 512 << 19 || sum < 1 << 19;
    unsigned zeros = vanishes ? 12 : (unsigned)__builtin_clz((uint32_t)sum);
    int32_t share = vanishes ? 0 : reciprocal((uint32_t)sum << zeros);
    Bounds bounds = bounds_of(layer);
    for (uint32_t i = 0; i < count; i++) {
        int32_t part =
            multiply_q31(share, exponential(layer, (uint32_t)(most - load(input, item, i))));
        output[i] = (int8_t)to_level(divide_by_power(part, 35 - zeros), bounds);
    }
}

void run_softmax(const Layer *layer) {
    const Tensor *input = &layer->input;
    for (uint32_t at = 0; at < tensor_count(input); at += input->channels)
        softmax_row(layer, input->values + at * input->item, layer->output.values + at);
}
