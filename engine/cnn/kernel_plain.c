/* The kernels for a processor with no NEON. Sums wrap, as a vector unit's do. */
#include <string.h>

#include "kernel.h"
#include "layers.h"

#if defined(__ARM_FEATURE_SIMD32)
#define CONVOLVE convolve_dsp
#define DEPTHWISE_SUMS depthwise_dsp
#else
#define CONVOLVE convolve
#define DEPTHWISE_SUMS depthwise

/* A lane for each weight of a step, so that the compiler can use whatever vectors there are. */
static void convolve(const Product *product, int32_t *sums) {
    typedef int8_t Bytes __attribute__((vector_size(4 * BLOCK)));
    typedef int16_t Shorts __attribute__((vector_size(8 * BLOCK)));
    typedef int32_t Pairs __attribute__((vector_size(8 * BLOCK)));
    typedef uint32_t Sums __attribute__((vector_size(8 * BLOCK)));
    for (uint32_t pixel = 0; pixel < 2; pixel++) {
        const int8_t *weights = product->weights;
        for (uint32_t block = 0; block < product->channels; block += BLOCK) {
            Sums lanes = {0};
            for (uint32_t run = 0; run < product->count; run++) {
                const int8_t *x = product->runs[2 * run + pixel];
                for (const int8_t *end = x + product->size; x < end;
                     x += 4, weights += sizeof(Bytes)) {
                    Bytes step;
                    memcpy(&step, weights, sizeof step);
#define FOUR x[0], x[1], x[2], x[3]
                    Shorts inputs = {FOUR, FOUR, FOUR, FOUR, FOUR, FOUR, FOUR, FOUR};
                    Pairs pairs = (Pairs)(__builtin_convertvector(step, Shorts) * inputs);
                    lanes += (Sums)((pairs >> 16) + ((Pairs)((Sums)pairs << 16) >> 16));
                }
            }
            for (int i = 0; i < BLOCK; i++) *sums++ = (int32_t)(lanes[2 * i] + lanes[2 * i + 1]);
        }
    }
}

static void depthwise(const Product *product, int32_t *sums) {
    const int8_t *weights = product->weights;
    for (uint32_t block = 0; block < product->channels; block += BLOCK) {
        uint32_t lanes[BLOCK] = {0};
        for (uint32_t tap = 0; tap < product->count; tap++, weights += BLOCK) {
            const int8_t *inputs = product->runs[tap] + block;
#pragma GCC unroll 8
            for (int i = 0; i < BLOCK; i++) lanes[i] += (uint32_t)(inputs[i] * weights[i]);
        }
        for (int i = 0; i < BLOCK; i++) *sums++ = (int32_t)lanes[i];
    }
}
#endif

/* Inlined for each kind of output, since the plain ReLU's loop then fits in ARMv7's registers. */
__attribute__((always_inline)) static inline void requantise_as(bool is_plain_relu,
                                                                const Layer *layer,
                                                                const int32_t *sums,
                                                                uint32_t pixels, int8_t *output) {
    uint32_t channels = layer->output.channels, stride = whole_blocks(channels);
    const BlockScale *blocks = layer->filter.block_scales;
    Bounds bounds = bounds_of(layer);
    for (uint32_t channel = 0; channel < channels; channel++) {
        uint32_t bias = (uint32_t)blocks[channel / BLOCK].bias[channel % BLOCK];
        Scale scale = scale_of(&blocks[channel / BLOCK], channel % BLOCK);
#pragma clang loop unroll(disable)
        for (uint32_t pixel = 0; pixel < pixels; pixel++) {
            int32_t sum = (int32_t)((uint32_t)sums[pixel * stride + channel] + bias);
            output[pixel * channels + channel] =
                is_plain_relu ? rescale_relu(sum, scale)
                              : (int8_t)to_level(rescale(sum, scale), bounds);
        }
    }
}

static void requantise(const Layer *layer, const int32_t *sums, uint32_t pixels, int8_t *output) {
    if (layer->is_plain_relu)
        requantise_as(true, layer, sums, pixels, output);
    else
        requantise_as(false, layer, sums, pixels, output);
}

const Kernels kernels_plain = {
    .convolve = CONVOLVE,
    .depthwise = DEPTHWISE_SUMS,
    .requantise = requantise,
};
