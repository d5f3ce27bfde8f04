/* NEON, on ARMv7 and AArch64. Two int8 products are summed in int16 before they are widened, which
 * takes three instructions for sixteen; only -128 * -128 twice could overflow that, and no weight
 * here is -128. */
#include "kernel.h"

#if defined(__ARM_NEON)
#include <arm_neon.h>
#include <string.h>

#define INLINE __attribute__((always_inline)) static inline

#if defined(__arm__)
/* In assembly because it takes all sixteen registers.
 * Each of q8 to q15 has two half sums for each of two channels. */
static void convolve(const Product *product, int32_t *sums) {
    const int8_t *weights = product->weights;
    int32_t *second = sums + product->channels;
    const int8_t **runs = product->runs, **end = runs + 2 * product->count;
    uint32_t size = product->size;
    for (uint32_t left = product->channels; left; left -= BLOCK)
        __asm__ volatile(".macro sixteen sum, early, late, first, last, product\n"
                         "vmull.s8 \\product, \\early, \\first\n"
                         "vmlal.s8 \\product, \\late, \\last\n"
                         "vpadal.s16 \\sum, \\product\n"
                         ".endm\n"
                         ".irp sum, q8, q9, q10, q11, q12, q13, q14, q15\n"
                         "vmov.i32 \\sum, #0\n"
                         ".endr\n"
                         "mov r8, %[runs]\n"
                         "1: ldm r8!, {r4, r5}\n"
                         "mov r6, %[size]\n"
                         "2: vldm %[weights]!, {d0-d7}\n"
                         "vld2.32 {d8[], d9[]}, [r4]!\n"
                         "vld2.32 {d10[], d11[]}, [r5]!\n"
                         "subs r6, r6, #8\n"
                         "sixteen q8, d0, d4, d8, d9, q6\n"
                         "sixteen q9, d1, d5, d8, d9, q7\n"
                         "sixteen q10, d2, d6, d8, d9, q6\n"
                         "sixteen q11, d3, d7, d8, d9, q7\n"
                         "sixteen q12, d0, d4, d10, d11, q6\n"
                         "sixteen q13, d1, d5, d10, d11, q7\n"
                         "sixteen q14, d2, d6, d10, d11, q6\n"
                         "sixteen q15, d3, d7, d10, d11, q7\n"
                         "bne 2b\n"
                         "cmp r8, %[end]\n"
                         "bne 1b\n"
                         "vpadd.i32 d0, d16, d17\n"
                         "vpadd.i32 d1, d18, d19\n"
                         "vpadd.i32 d2, d20, d21\n"
                         "vpadd.i32 d3, d22, d23\n"
                         "vpadd.i32 d4, d24, d25\n"
                         "vpadd.i32 d5, d26, d27\n"
                         "vpadd.i32 d6, d28, d29\n"
                         "vpadd.i32 d7, d30, d31\n"
                         "vst1.32 {d0-d3}, [%[first]]!\n"
                         "vst1.32 {d4-d7}, [%[second]]!\n"
                         ".purgem sixteen"
                         : [weights] "+r"(weights), [first] "+r"(sums), [second] "+r"(second)
                         : [runs] "r"(runs), [end] "r"(end), [size] "r"(size)
                         : "r4", "r5", "r6", "r8", "q0", "q1", "q2", "q3", "q4", "q5", "q6", "q7",
                           "q8", "q9", "q10", "q11", "q12", "q13", "q14", "q15", "cc", "memory");
}
#else
static void convolve(const Product *product, int32_t *sums) {
    const int8_t *weights = product->weights;
    for (uint32_t block = 0; block < product->channels; block += BLOCK) {
        int32x4_t halves[2][4] = {0};
        for (uint32_t run = 0; run < product->count; run++)
            for (uint32_t at = 0; at < product->size; at += 8, weights += 8 * BLOCK)
#pragma GCC unroll 2
                for (int pixel = 0; pixel < 2; pixel++) {
                    int32x2_t words =
                        vreinterpret_s32_s8(vld1_s8(product->runs[2 * run + pixel] + at));
                    int8x8_t first = vreinterpret_s8_s32(vdup_lane_s32(words, 0));
                    int8x8_t last = vreinterpret_s8_s32(vdup_lane_s32(words, 1));
#pragma GCC unroll 4
                    for (int i = 0; i < 4; i++) {
                        int16x8_t early = vmull_s8(vld1_s8(weights + 8 * i), first);
                        int16x8_t both =
                            vmlal_s8(early, vld1_s8(weights + 4 * BLOCK + 8 * i), last);
                        halves[pixel][i] = vpadalq_s16(halves[pixel][i], both);
                    }
                }
        for (int pixel = 0; pixel < 2; pixel++) {
            int32_t *out = sums + pixel * product->channels + block;
            vst1q_s32(out, vpaddq_s32(halves[pixel][0], halves[pixel][1]));
            vst1q_s32(out + 4, vpaddq_s32(halves[pixel][2], halves[pixel][3]));
        }
    }
}
#endif

INLINE int32x4x2_t accumulate(int32x4x2_t sums, int16x8_t values) {
    return (int32x4x2_t){{vaddw_s16(sums.val[0], vget_low_s16(values)),
                          vaddw_s16(sums.val[1], vget_high_s16(values))}};
}

/* With its nine pointers in registers. */
static void depthwise_3x3(const Product *product, int32_t *sums) {
    const int8_t *taps[9], *weights = product->weights;
    memcpy(taps, product->runs, sizeof taps);
    for (const int32_t *end = sums + product->channels; sums != end; sums += BLOCK) {
        int16x8_t odd = vmull_s8(vld1_s8(taps[0]), vld1_s8(weights));
        int32x4x2_t lanes = {{vmovl_s16(vget_low_s16(odd)), vmovl_s16(vget_high_s16(odd))}};
        taps[0] += BLOCK, weights += BLOCK;
#pragma GCC unroll 4
        for (int tap = 1; tap < 9; tap += 2) {
            int8x16_t two = vld1q_s8(weights);
            int16x8_t first = vmull_s8(vld1_s8(taps[tap]), vget_low_s8(two));
            lanes = accumulate(lanes, vmlal_s8(first, vld1_s8(taps[tap + 1]), vget_high_s8(two)));
            taps[tap] += BLOCK, taps[tap + 1] += BLOCK, weights += 2 * BLOCK;
        }
        vst1q_s32_x2(sums, lanes);
    }
}

static void depthwise(const Product *product, int32_t *sums) {
    if (product->count == 9) {
        depthwise_3x3(product, sums);
        return;
    }
    const int8_t *weights = product->weights;
    for (uint32_t block = 0; block < product->channels; block += BLOCK) {
        int32x4x2_t lanes = {0};
        for (uint32_t tap = 0; tap < product->count; tap++, weights += BLOCK)
            lanes =
                accumulate(lanes, vmull_s8(vld1_s8(product->runs[tap] + block), vld1_s8(weights)));
        vst1q_s32_x2(sums + block, lanes);
    }
}

typedef struct {
    int32x4_t left, multiplier, right;
} Scales;

INLINE Scales in_every_lane(Scale scale) {
    return (Scales){vdupq_n_s32(scale.left), vdupq_n_s32(scale.multiplier),
                    vdupq_n_s32(scale.right)};
}

/* VRSHL rounds halves upwards, so a negative value that is to be shifted first loses one. */
INLINE int32x4_t rescale_lanes(int32x4_t values, Scales scales) {
    int32x4_t product = vqrdmulhq_s32(vshlq_s32(values, scales.left), scales.multiplier);
    return vrshlq_s32(vsraq_n_s32(product, vandq_s32(product, scales.right), 31), scales.right);
}

typedef struct {
    int16x8_t zero;
    int8x8_t low, high;
} Levels;

INLINE Levels levels_of(const Layer *layer) {
    return (Levels){vdupq_n_s16((int16_t)layer->output.zero), vdup_n_s8((int8_t)layer->low),
                    vdup_n_s8((int8_t)layer->high)};
}

INLINE int8x8_t narrow(int32x4_t first, int32x4_t second, Levels levels) {
    int8x8_t bytes =
        vqmovn_s16(vqaddq_s16(vcombine_s16(vqmovn_s32(first), vqmovn_s32(second)), levels.zero));
    return vmin_s8(vmax_s8(bytes, levels.low), levels.high);
}

/* The last block goes first: if it is not full, it spills into the next pixel's first channels. */
static void requantise(const Layer *layer, const int32_t *sums, uint32_t pixels, int8_t *output) {
    uint32_t channels = layer->output.channels, stride = whole_blocks(channels);
    Levels levels = levels_of(layer);
    for (uint32_t block = stride / BLOCK; block--;) {
        const BlockScale *scale = &layer->filter.block_scales[block];
        int32x4x2_t bias = vld1q_s32_x2(scale->bias), left = vld1q_s32_x2(scale->left);
        int32x4x2_t multiplier = vld1q_s32_x2(scale->multiplier);
        int32x4x2_t right = vld1q_s32_x2(scale->right);
        const int32_t *from = sums + block * BLOCK;
        int8_t *to = output + block * BLOCK;
        for (uint32_t pixel = pixels; pixel; pixel--, from += stride, to += channels) {
            int32x4x2_t lanes = vld1q_s32_x2(from);
#pragma GCC unroll 2
            for (int i = 0; i < 2; i++) {
                uint32x4_t sum = vaddq_u32(vreinterpretq_u32_s32(lanes.val[i]),
                                           vreinterpretq_u32_s32(bias.val[i]));
                Scales scales = {left.val[i], multiplier.val[i], right.val[i]};
                lanes.val[i] = rescale_lanes(vreinterpretq_s32_u32(sum), scales);
            }
            vst1_s8(to, narrow(lanes.val[0], lanes.val[1], levels));
        }
    }
}

static void add(const Layer *layer) {
    const int8_t *input = layer->input.values, *other = layer->add.other.values;
    int8_t *output = layer->output.values;
    int8x8_t input_zero = vdup_n_s8((int8_t)layer->input.zero);
    int8x8_t other_zero = vdup_n_s8((int8_t)layer->add.other.zero);
    Scales input_scale = in_every_lane(layer->add.input_scale);
    Scales other_scale = in_every_lane(layer->add.other_scale);
    Scales sum_scale = in_every_lane(layer->add.sum_scale);
    Levels levels = levels_of(layer);
    for (uint32_t left = whole_blocks(tensor_count(&layer->output)); left; left -= BLOCK) {
        int16x8_t a = vsubl_s8(vld1_s8(input), input_zero);
        int16x8_t b = vsubl_s8(vld1_s8(other), other_zero);
        int32x4_t low = vaddq_s32(rescale_lanes(vmovl_s16(vget_low_s16(a)), input_scale),
                                  rescale_lanes(vmovl_s16(vget_low_s16(b)), other_scale));
        int32x4_t high = vaddq_s32(rescale_lanes(vmovl_s16(vget_high_s16(a)), input_scale),
                                   rescale_lanes(vmovl_s16(vget_high_s16(b)), other_scale));
        vst1_s8(output,
                narrow(rescale_lanes(low, sum_scale), rescale_lanes(high, sum_scale), levels));
        input += BLOCK, other += BLOCK, output += BLOCK;
    }
}

static void maximum(const Layer *layer, const Region *region, int8_t *output) {
    Levels levels = levels_of(layer);
    Region r = *region;
    for (uint32_t block = 0; block < r.channels; block += BLOCK) {
        int8x8_t most = levels.low;
        for (uint32_t row = 0; row < r.rows; row++)
            for (uint32_t column = 0; column < r.columns; column++) {
                const int8_t *values = r.first + row * r.row_size + column * r.channels + block;
                most = vmax_s8(most, vld1_s8(values));
            }
        vst1_s8(output + block, vmin_s8(most, levels.high));
    }
}

static void total(const Region *region, int32_t *sums) {
    Region r = *region;
    for (uint32_t block = 0; block < r.channels; block += BLOCK) {
        int32x4x2_t lanes = {0};
        for (uint32_t row = 0; row < r.rows; row++)
            for (uint32_t column = 0; column < r.columns; column++) {
                const int8_t *values = r.first + row * r.row_size + column * r.channels + block;
                lanes = accumulate(lanes, vmovl_s8(vld1_s8(values)));
            }
        vst1q_s32_x2(sums + block, lanes);
    }
}

const Kernels kernels_neon = {convolve, depthwise, requantise, add, maximum, total};
#endif
