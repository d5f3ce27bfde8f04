/* ARMv7-A with no VFP or NEON, and the Cortex-M4. A convolution takes two channels by two pixels,
 * with two products to each SMLAD. SXTB16 widens the even bytes of a word, or the odd ones, so
 * inputs are paired in the same way. */
#include "kernel.h"

#if defined(__ARM_FEATURE_SIMD32)
#include <arm_acle.h>
#include <string.h>

enum { CHUNK = 256 /* inputs of a pixel that are widened at a time */ };

static void widen(const int8_t *first, const int8_t *second, uint32_t size, int32_t *pairs) {
    for (uint32_t at = 0; at < size; at += 4, pairs += 4) {
        uint32_t a, b;
        memcpy(&a, first + at, 4);
        memcpy(&b, second + at, 4);
        pairs[0] = __sxtb16((int32_t)a);
        pairs[1] = __sxtb16((int32_t)__ror(a, 8));
        pairs[2] = __sxtb16((int32_t)b);
        pairs[3] = __sxtb16((int32_t)__ror(b, 8));
    }
}

/* Adds to first[0], first[1], second[0] and second[1], which are r11, lr, r3 and r12 in the loop.
 * In assembly: it needs all fourteen registers, and the compiler will not emit LDM for it.
 * A Cortex-A7 issues in order, so the inputs are loaded while the weights are on their way. */
static inline void two_by_two(const int8_t *weights, const int32_t *pairs, uint32_t size,
                              int32_t *first, int32_t *second) {
    register const int8_t *r0 __asm__("r0") = weights;
    register const int32_t *r1 __asm__("r1") = pairs;
    register uint32_t r2 __asm__("r2") = size;
    register int32_t *r3 __asm__("r3") = first, *r12 __asm__("r12") = second;
    __asm__ volatile("push {r3, r12}\n"
                     "ldm r3, {r11, lr}\n"
                     "ldm r12, {r3, r12}\n"
                     "1:\n"
                     ".rept 2\n"
                     "ldrd r8, r9, [r0], #32\n"
                     "ldm r1!, {r4-r7}\n"
                     "sxtb16 r10, r8\n"
                     "sxtb16 r8, r8, ror #8\n"
                     "smlad r11, r10, r4, r11\n"
                     "smlad r3, r10, r6, r3\n"
                     "sxtb16 r10, r9\n"
                     "sxtb16 r9, r9, ror #8\n"
                     "smlad r11, r8, r5, r11\n"
                     "smlad r3, r8, r7, r3\n"
                     "smlad lr, r10, r4, lr\n"
                     "smlad r12, r10, r6, r12\n"
                     "smlad lr, r9, r5, lr\n"
                     "smlad r12, r9, r7, r12\n"
                     ".endr\n"
                     "subs r2, r2, #8\n"
                     "bne 1b\n"
                     "pop {r4, r5}\n"
                     "stm r4, {r11, lr}\n"
                     "stm r5, {r3, r12}"
                     : "+r"(r0), "+r"(r1), "+r"(r2), "+r"(r3), "+r"(r12)
                     :
                     : "r4", "r5", "r6", "r7", "r8", "r9", "r10", "r11", "lr", "cc", "memory");
}

void convolve_dsp(const Product *product, int32_t *sums) {
    uint32_t channels = product->channels, depth = product->count * product->size;
    memset(sums, 0, 2 * channels * sizeof *sums);
    const int8_t **runs = product->runs;
    for (uint32_t done = 0, in_run = 0, size; done < depth; done += size) {
        int32_t pairs[CHUNK];
        for (size = 0; size < CHUNK && done + size < depth;) {
            uint32_t part =
                product->size - in_run < CHUNK - size ? product->size - in_run : CHUNK - size;
            widen(runs[0] + in_run, runs[1] + in_run, part, pairs + size);
            size += part;
            if ((in_run += part) == product->size) in_run = 0, runs += 2;
        }
        for (uint32_t block = 0; block < channels; block += BLOCK) {
            const int8_t *weights = product->weights + block * depth + done * BLOCK;
            uint32_t wanted = product->wanted - block;
#pragma GCC unroll 4
            for (uint32_t i = 0; i < BLOCK; i += 2)
                if (i < wanted)
                    two_by_two(weights + 4 * i, pairs, size, sums + block + i,
                               sums + channels + block + i);
        }
    }
}

/* Four channels of a pixel, with a word of inputs and a word of weights for each tap. */
__attribute__((always_inline)) static inline void four_channels(const int8_t **runs, uint32_t taps,
                                                                uint32_t channel,
                                                                const int8_t *weights,
                                                                int32_t *sums) {
    int32_t a = 0, b = 0, c = 0, d = 0;
#pragma GCC unroll 9
    for (uint32_t tap = 0; tap < taps; tap++) {
        uint32_t inputs, factors;
        memcpy(&inputs, runs[tap] + channel, 4);
        memcpy(&factors, weights + tap * BLOCK, 4);
        int32_t even = __sxtb16((int32_t)inputs), odd = __sxtb16((int32_t)__ror(inputs, 8));
        int32_t even_factors = __sxtb16((int32_t)factors),
                odd_factors = __sxtb16((int32_t)__ror(factors, 8));
        a = __smlabb(even, even_factors, a);
        b = __smlabb(odd, odd_factors, b);
        c = __smlatt(even, even_factors, c);
        d = __smlatt(odd, odd_factors, d);
        /* Or the compiler takes one channel through all the taps, and spills the other three. */
        __asm__ volatile("" : "+r"(a), "+r"(b), "+r"(c), "+r"(d) : : "memory");
    }
    sums[0] = a, sums[1] = b, sums[2] = c, sums[3] = d;
}

void depthwise_dsp(const Product *product, int32_t *sums) {
    Product p = *product;
    for (uint32_t channel = 0; channel < p.wanted; channel += 4) {
        const int8_t *weights = p.weights + channel / BLOCK * BLOCK * p.count + channel % BLOCK;
        if (p.count == 9)
            four_channels(p.runs, 9, channel, weights, sums + channel);
        else
            four_channels(p.runs, p.count, channel, weights, sums + channel);
    }
}
#endif
