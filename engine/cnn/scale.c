#include "scale.h"

static uint64_t multiply_high(uint64_t a, uint64_t b) {
    uint64_t a_low = (uint32_t)a, a_high = a >> 32, b_low = (uint32_t)b, b_high = b >> 32;
    uint64_t first = a_high * b_low + (a_low * b_low >> 32);
    uint64_t second = a_low * b_high + (uint32_t)first;
    return a_high * b_high + (first >> 32) + (second >> 32);
}

int32_t rescale_finely(int64_t sum, const FineScale *scale) {
    uint64_t total = (uint64_t)sum + (uint64_t)scale->bias;
    if (!total) return 0;
    uint64_t magnitude = total >> 63 ? -total : total;
    int zeros = __builtin_clzll(magnitude);
    uint64_t product = multiply_high(magnitude << zeros, scale->mantissa) >> 1;
    /* A double keeps 53 bits, so a product within half of its last place below a tie
     * becomes the tie: 3 * (1 / 6.0). */
    product += product >> 62 ? 1 << 9 : 1 << 8;
    int shift = (int16_t)scale->exponent + zeros - 2;
    uint64_t halves = product;
    if (shift > 63)
        halves = 0;
    else if (shift >= 0)
        halves = product >> shift;
    int32_t rounded = halves > INT32_MAX ? INT32_MAX : (int32_t)((halves + 1) >> 1);
    return total >> 63 ? -rounded : rounded;
}
