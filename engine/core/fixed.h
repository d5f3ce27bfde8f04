/* Fixed-point maths. Qn means that a value is stored times 2^n.
 * Every result is the same on every architecture. */
#pragma once

#include <stdint.h>

/* Rounds halves upwards. `bits` is at least 1. */
static inline int64_t shift_round(int64_t value, unsigned bits) {
    return ((value >> (bits - 1)) + 1) >> 1;
}

static inline int32_t clamp(int64_t value, int32_t limit) {
    if (value > limit) return limit;
    return value < -limit ? -limit : (int32_t)value;
}

/* The square root, rounded down. */
uint32_t square_root(uint64_t value);

/* 2^-x in Q16, within 0.0002, for x in Q12. */
uint32_t exp2_negative(uint64_t x);
