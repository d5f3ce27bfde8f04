/* The two ways in which LiteRT's reference kernels rescale a sum, in integers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Multiplies by 2^left * multiplier / 2^31 * 2^right.
 * `right` is at most 0, which is how NEON takes it. */
typedef struct {
    int32_t left, multiplier, right;
} Scale;

/* a * b / 2^31, with halves rounded upwards. */
static inline int32_t multiply_q31(int32_t a, int32_t b) {
    return (int32_t)(((int64_t)a * b + (1 << 30)) >> 31);
}

/* value / 2^bits, with halves rounded away from zero. */
static inline int32_t divide_by_power(int32_t value, unsigned bits) {
    int32_t mask = (int32_t)((1u << bits) - 1);
    return (value >> bits) + ((value & mask) > (mask >> 1) + (value < 0));
}

/* The shifts are masked because the file can hold anything. */
static inline unsigned right_shift(Scale scale) { return -(uint32_t)scale.right & 31; }

/* (value * multiplier + nudge) / 2^31 / 2^bits, with halves rounded upwards in both divisions.
 * The two halves are added at once, which leaves one multiply and one shift.
 * `bits` is at least 1, unless the multiplier is 0. */
static inline int32_t shrink(int32_t value, int32_t multiplier, unsigned bits, int32_t nudge) {
    int64_t halves = (INT64_C(1) << 30) + (INT64_C(1) << (30 + bits));
    return (int32_t)(((int64_t)value * multiplier + (halves + nudge)) >> 32) >> ((bits - 1) & 31);
}

/* Rounds twice, as convolutions, ADD and MEAN do: with multiply_q31, then with divide_by_power. */
static inline int32_t rescale(int32_t value, Scale scale) {
    int32_t raised = (int32_t)((uint32_t)value << (scale.left & 31));
    if (!right_shift(scale)) return multiply_q31(raised, scale.multiplier);
    /* A negative value loses one before the shift, so that its halves round away from zero. */
    return shrink(raised, scale.multiplier, right_shift(scale), raised & INT32_MIN);
}

static inline bool only_shrinks(Scale scale) {
    return !scale.left && (scale.right || !scale.multiplier);
}

/* Rescales to the level of a plain ReLU, where it does not matter how negative values round. */
static inline int8_t rescale_relu(int32_t value, Scale scale) {
    int32_t level = shrink(value, scale.multiplier, right_shift(scale), 0);
    level = level < 0 ? 0 : level;
    return (int8_t)((level > 255 ? 255 : level) + INT8_MIN);
}

/* A bias, and a double's worth of scale:
 * mantissa / 2^(64 + exponent), with the mantissa's top bit set. */
typedef struct {
    int64_t bias;
    uint64_t mantissa;
    int64_t exponent;
} FineScale;

/* round((sum + bias) * scale) as double arithmetic gives it, which is what FULLY_CONNECTED does.
 * Saturates. */
int32_t rescale_finely(int64_t sum, const FineScale *scale);
