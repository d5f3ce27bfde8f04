/* ARMv7 with no VFP or NEON: two channels by two pixels, two products to each SMLAD.
 * SXTB16 widens the even bytes of a word, or the odd ones, so inputs are paired in the same way. */
#include "kernel.h"

#if defined(__arm__)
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

/* In assembly: the loop needs thirteen registers, and the compiler will not emit LDM for it. */
static inline void two_by_two(const int8_t *weights, const int32_t *pairs, uint32_t size,
                              int32_t *first, int32_t *second) {
    int32_t a = first[0], b = first[1], c = second[0], d = second[1];
    __asm__("1:\n"
            ".rept 2\n"
            "ldm %[pairs]!, {r4, r5, r6, r8}\n"
            "ldr r9, [%[weights]], #4\n"
            "sxtb16 r10, r9\n"
            "sxtb16 r9, r9, ror #8\n"
            "smlad %[a], r10, r4, %[a]\n"
            "smlad %[c], r10, r6, %[c]\n"
            "smlad %[a], r9, r5, %[a]\n"
            "smlad %[c], r9, r8, %[c]\n"
            "ldr r9, [%[weights]], #28\n"
            "sxtb16 r10, r9\n"
            "sxtb16 r9, r9, ror #8\n"
            "smlad %[b], r10, r4, %[b]\n"
            "smlad %[d], r10, r6, %[d]\n"
            "smlad %[b], r9, r5, %[b]\n"
            "smlad %[d], r9, r8, %[d]\n"
            ".endr\n"
            "subs %[size], %[size], #8\n"
            "bne 1b"
            : [a] "+r"(a), [b] "+r"(b), [c] "+r"(c), [d] "+r"(d), [weights] "+r"(weights),
              [pairs] "+r"(pairs), [size] "+r"(size)
            :
            : "r4", "r5", "r6", "r8", "r9", "r10", "cc", "memory");
    first[0] = a;
    first[1] = b;
    second[0] = c;
    second[1] = d;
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
#pragma GCC unroll 4
            for (uint32_t i = 0; i < BLOCK; i += 2)
                two_by_two(weights + 4 * i, pairs, size, sums + block + i,
                           sums + channels + block + i);
        }
    }
}
#endif
