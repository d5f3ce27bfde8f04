/* The two ways in which LiteRT's reference kernels rescale a sum, in integers. */
#pragma once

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

/* Rounds twice, as convolutions, ADD and MEAN do.
 * The shifts are masked because the file can hold anything. */
static inline int32_t rescale(int32_t value, Scale scale) {
    int32_t raised = (int32_t)((uint32_t)value << (scale.left & 31));
    return divide_by_power(multiply_q31(raised, scale.multiplier), -(uint32_t)scale.right & 31);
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
