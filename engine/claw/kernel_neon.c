/* ARMv7 with NEON. The product takes four rows by one token, so that no token count wastes work.
 * It is in assembly because the compiler will not emit VLDM, which fetches a whole group. */
#include "kernel.h"

#if defined(__arm__)
#include <arm_neon.h>

#include "../core/fixed.h"

/* For each group, writes the four rows' scales as int16,
 * and then each row's 64 values of (nibble - zero) as int8. */
static inline void unpack(const Matrix *matrix, uint32_t row, void *weights) {
    uint32_t groups = matrix->groups;
    const uint16_t *metadata = matrix->metadata + row * groups;
    const uint8_t *nibbles = matrix->nibbles + row * groups * (GROUP / 2);
    int32_t down = (int32_t)groups * 2, back = 2 - (ROW_BLOCK - 1) * down;
    __asm__ volatile(
        "vmov.i8 q15, #15\n"
        "1:\n"
        "vld1.16 {d0[0]}, [%[metadata]], %[down]\n"
        "vld1.16 {d0[1]}, [%[metadata]], %[down]\n"
        "vld1.16 {d0[2]}, [%[metadata]], %[down]\n"
        "vld1.16 {d0[3]}, [%[metadata]], %[back]\n"
        "vand d1, d0, d30\n"
        "vshr.u16 d0, d0, #4\n"
        "vstm %[weights]!, {d0}\n"
        ".irp lane, 0, 2, 4, 6\n"
        ".if \\lane < 6\n"
        "vld1.8 {q10, q11}, [%[nibbles]], %[next_row]\n"
        ".else\n"
        "vld1.8 {q10, q11}, [%[nibbles]], %[next_group]\n"
        ".endif\n"
        "vdup.8 q1, d1[\\lane]\n"
        "vshr.u8 q8, q10, #4\n"
        "vshr.u8 q9, q11, #4\n"
        "vand q10, q10, q15\n"
        "vand q11, q11, q15\n"
        ".irp part, q8, q9, q10, q11\n"
        "vsub.i8 \\part, \\part, q1\n"
        ".endr\n"
        "vstm %[weights]!, {d16-d23}\n"
        ".endr\n"
        "subs %[groups], %[groups], #1\n"
        "bne 1b"
        : [weights] "+&r"(weights), [metadata] "+&r"(metadata), [nibbles] "+&r"(nibbles),
          [groups] "+&r"(groups)
        : [down] "r"(down), [back] "r"(back), [next_row] "r"(down * 16), [next_group] "r"(back * 16)
        : "q0", "q1", "q8", "q9", "q10", "q11", "q15", "cc", "memory");
}

// clang-format off
/* One row's group: eight products of at most 15 * 127 to each int16 lane of q9. */
#define PRODUCTS             \
    "vmull.s8 q9, d2, d10\n" \
    "vmlal.s8 q9, d3, d11\n" \
    "vmlal.s8 q9, d4, d12\n" \
    "vmlal.s8 q9, d5, d13\n" \
    "vmlal.s8 q9, d6, d14\n" \
    "vmlal.s8 q9, d7, d15\n" \
    "vmlal.s8 q9, d8, d16\n" \
    "vmlal.s8 q9, d9, d17\n"

#define NEXT_ROW "vldm %[weights]!, {d2-d9}\n"

/* Multiplies q9 by the row's scale into `sum`. `first` is "vmull" to set it, "vmlal" to add. */
#define SCALE(first, sum, row)                \
    first ".s16 " sum ", d18, d1[" row "]\n"  \
    "vmlal.s16 " sum ", d19, d1[" row "]\n"

/* Each load comes between a row's products and their use, which hides the multiplier's latency. */
#define FOUR_ROWS(first)                       \
    "vldm %[weights]!, {d1-d9}\n"              \
    "vldm %[input]!, {d10-d17}\n"              \
    PRODUCTS NEXT_ROW SCALE(first, "q12", "0") \
    PRODUCTS NEXT_ROW SCALE(first, "q13", "1") \
    PRODUCTS NEXT_ROW SCALE(first, "q14", "2") \
    PRODUCTS                                   \
    "subs %[groups], %[groups], #1\n"          \
    SCALE(first, "q15", "3")
// clang-format on

static void multiply(const Product *product) {
    const Matrix matrix = *product->matrix;
    const int8_t *end = product->inputs + product->tokens * matrix.groups * GROUP;
    void *scratch = product->scratch;
    for (uint32_t row = 0; row < matrix.rows; row += ROW_BLOCK) {
        unpack(&matrix, row, scratch);
        int32_t *sums = product->sums + row;
        for (const int8_t *input = product->inputs; input < end;) {
            const void *weights = scratch;
            uint32_t groups = matrix.groups;
            // clang-format off
            __asm__ volatile(
                FOUR_ROWS("vmull")
                "beq 2f\n"
                "1:\n"
                FOUR_ROWS("vmlal")
                "bne 1b\n"
                "2:\n"
                "vadd.i32 d24, d24, d25\n"
                "vadd.i32 d26, d26, d27\n"
                "vadd.i32 d28, d28, d29\n"
                "vadd.i32 d30, d30, d31\n"
                "vpadd.i32 d24, d24, d26\n"
                "vpadd.i32 d25, d28, d30\n"
                "vst1.32 {q12}, [%[sums]], %[next_token]"
                : [weights] "+&r"(weights), [input] "+&r"(input), [groups] "+&r"(groups),
                  [sums] "+&r"(sums)
                : [next_token] "r"(matrix.rows * sizeof *sums)
                : "q0", "q1", "q2", "q3", "q4", "q5", "q6", "q7", "q8", "q9", "q12", "q13", "q14",
                  "q15", "cc", "memory");
            // clang-format on
        }
    }
}

static int32_t peak(const int32_t *values, uint32_t size) {
    int32x4_t largest = vdupq_n_s32(0);
#pragma GCC unroll 4
    for (uint32_t i = 0; i < size / 4; i++)
        largest = vmaxq_s32(largest, vabsq_s32(vld1q_s32(values + 4 * i)));
    int32x2_t half = vmax_s32(vget_low_s32(largest), vget_high_s32(largest));
    return vget_lane_s32(vpmax_s32(half, half), 0);
}

static void narrow(const int32_t *values, uint32_t size, int32_t factor, int8_t *output) {
    for (const int32_t *end = values + size; values < end; values += 4, output += 4) {
        int16x4_t high = vshrn_n_s32(vmulq_n_s32(vld1q_s32(values), factor), 16);
        vst1_lane_s32((int32_t *)output,
                      vreinterpret_s32_s8(vrshrn_n_s16(vcombine_s16(high, high), 8)), 0);
    }
}

static void rescale(int32_t *values, uint32_t size, int32_t factor, unsigned bits,
                    const int32_t *bias) {
    int64x2_t shift = vdupq_n_s64(-(int64_t)bits);
    int32x4_t limit = vdupq_n_s32(ACTIVATION_LIMIT);
    for (const int32_t *end = values + size; values < end; values += 4, bias += 4) {
        int32x4_t sums = vld1q_s32(values), offsets = vld1q_s32(bias);
        int64x2_t low = vaddw_s32(vrshlq_s64(vmull_n_s32(vget_low_s32(sums), factor), shift),
                                  vget_low_s32(offsets));
        int64x2_t high = vaddw_s32(vrshlq_s64(vmull_n_s32(vget_high_s32(sums), factor), shift),
                                   vget_high_s32(offsets));
        sums = vcombine_s32(vqmovn_s64(low), vqmovn_s64(high));
        vst1q_s32(values, vmaxq_s32(vminq_s32(sums, limit), vnegq_s32(limit)));
    }
}

static inline int64_t both_lanes(int64x2_t sums) {
    return vgetq_lane_s64(sums, 0) + vgetq_lane_s64(sums, 1);
}

static inline int64x2_t add_products(int64x2_t sums, int32x4_t a, int32x4_t b) {
    return vmlal_s32(vmlal_s32(sums, vget_low_s32(a), vget_low_s32(b)), vget_high_s32(a),
                     vget_high_s32(b));
}

static uint64_t centre(int32_t *values, uint32_t size, const int32_t *addend) {
    int64x2_t sums = vdupq_n_s64(0), squares = sums;
    for (int32_t *part = values; part < values + size; part += 4, addend += 4) {
        int32x4_t both = vaddq_s32(vld1q_s32(part), vld1q_s32(addend));
        vst1q_s32(part, both);
        sums = vpadalq_s32(sums, both);
    }
    int32x4_t mean = vdupq_n_s32((int32_t)(both_lanes(sums) / size));
    for (int32_t *part = values; part < values + size; part += 4) {
        int32x4_t left = vsubq_s32(vld1q_s32(part), mean);
        vst1q_s32(part, left);
        squares = add_products(squares, left, left);
    }
    return (uint64_t)both_lanes(squares);
}

static inline int32x2_t stretch_two(int32x2_t values, int32_t factor, int32x2_t gain) {
    return vrshrn_n_s64(vmull_s32(vrshrn_n_s64(vmull_n_s32(values, factor), 21), gain), 12);
}

static void stretch(int32_t *values, uint32_t size, int32_t factor, const Norm *norm) {
    const int16_t *gain = norm->gain, *bias = norm->bias;
    for (const int32_t *end = values + size; values < end; values += 4, gain += 4, bias += 4) {
        int32x4_t part = vld1q_s32(values), gains = vmovl_s16(vld1_s16(gain));
        part = vcombine_s32(stretch_two(vget_low_s32(part), factor, vget_low_s32(gains)),
                            stretch_two(vget_high_s32(part), factor, vget_high_s32(gains)));
        vst1q_s32(values, vaddw_s16(part, vld1_s16(bias)));
    }
}

static void score(const Head *head, const int32_t *query) {
    for (uint32_t token = 0; token < head->tokens; token++) {
        const int32_t *key = head->keys + token * head->stride;
        int64x2_t sums = vdupq_n_s64(0);
        for (const int32_t *part = query; part < query + head->size; part += 8, key += 8) {
            int32x4x2_t a = vld1q_s32_x2(part), b = vld1q_s32_x2(key);
            sums = add_products(add_products(sums, a.val[0], b.val[0]), a.val[1], b.val[1]);
        }
        head->scores[token] = clamp(both_lanes(sums) >> 12, INT32_MAX / 2);
    }
}

static void blend(const Head *head, int32_t *output) {
    for (uint32_t column = 0; column < head->size; column += 8) {
        int64x2_t sums[4] = {0};
        for (uint32_t token = 0; token < head->tokens; token++) {
            int32x2_t share = vld1_dup_s32(head->scores + token);
            int32x4x2_t values = vld1q_s32_x2(head->values + token * head->stride + column);
            for (int i = 0; i < 2; i++) {
                sums[2 * i] = vmlal_s32(sums[2 * i], vget_low_s32(values.val[i]), share);
                sums[2 * i + 1] = vmlal_s32(sums[2 * i + 1], vget_high_s32(values.val[i]), share);
            }
        }
        for (int i = 0; i < 4; i++) vst1_s32(output + column + 2 * i, vrshrn_n_s64(sums[i], 16));
    }
}

const Kernel KERNEL_NEON = {multiply, peak, narrow, rescale, centre, stretch, score, blend};
#endif
