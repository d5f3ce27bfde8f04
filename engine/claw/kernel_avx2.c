/* x86_64 with AVX2: four rows by two tokens. */
#include "kernel.h"

#if defined(__x86_64__)
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2")))

enum { LANES = 16 };

/* The rows are interleaved vector by vector, so the inner loop reads one stream. */
AVX2 static void unpack(const Matrix *matrix, uint32_t row, __m256i *weights) {
    size_t first = (size_t)row * matrix->groups, last = first + matrix->groups;
    const uint16_t *metadata = matrix->metadata;
    const __m128i *nibbles = (const __m128i *)matrix->nibbles;
    const __m256i fifteen = _mm256_set1_epi16(15);
    for (size_t group = first; group < last; group++, weights += GROUP / LANES * ROW_BLOCK) {
        __m256i both = _mm256_set1_epi16((short)metadata[group]);
        __m256i scale = _mm256_srli_epi16(both, 4), zero = _mm256_and_si256(both, fifteen);
        for (int half = 0; half < 2; half++) {
            __m256i bytes = _mm256_cvtepu8_epi16(nibbles[2 * group + half]);
            __m256i high = _mm256_srli_epi16(bytes, 4), low = _mm256_and_si256(bytes, fifteen);
            weights[half * ROW_BLOCK] = _mm256_mullo_epi16(_mm256_sub_epi16(high, zero), scale);
            weights[(2 + half) * ROW_BLOCK] =
                _mm256_mullo_epi16(_mm256_sub_epi16(low, zero), scale);
        }
    }
}

AVX2 static inline void store_sums(const __m256i rows[ROW_BLOCK], int32_t *sums) {
    __m256i halves =
        _mm256_hadd_epi32(_mm256_hadd_epi32(rows[0], rows[1]), _mm256_hadd_epi32(rows[2], rows[3]));
    __m128i whole =
        _mm_add_epi32(_mm256_castsi256_si128(halves), _mm256_extracti128_si256(halves, 1));
    _mm_storeu_si128((__m128i *)sums, whole);
}

AVX2 void multiply_avx2(const Product *product) {
    const Matrix *matrix = product->matrix;
    size_t vectors = matrix->groups * (GROUP / LANES);
    size_t tokens = product->tokens, rows = matrix->rows;
    __m256i *weights = product->scratch, *inputs = weights + ROW_BLOCK * vectors;
    for (size_t i = 0; i < (tokens + tokens % 2) * vectors; i++)
        inputs[i] = _mm256_cvtepi8_epi16(_mm_loadu_si128((const __m128i *)product->inputs + i));
    for (uint32_t row = 0; row < rows; row += ROW_BLOCK) {
        for (uint32_t i = 0; i < ROW_BLOCK; i++) unpack(matrix, row + i, weights + i);
        for (size_t token = 0; token < tokens; token += 2) {
            __m256i first[ROW_BLOCK] = {0}, second[ROW_BLOCK] = {0};
            const __m256i *input = inputs + token * vectors;
            for (size_t v = 0; v < vectors; v++)
                for (int i = 0; i < ROW_BLOCK; i++) {
                    __m256i weight = weights[v * ROW_BLOCK + i];
                    first[i] = _mm256_add_epi32(first[i], _mm256_madd_epi16(weight, input[v]));
                    second[i] =
                        _mm256_add_epi32(second[i], _mm256_madd_epi16(weight, input[vectors + v]));
                }
            store_sums(first, product->sums + token * rows + row);
            if (token + 1 < tokens) store_sums(second, product->sums + (token + 1) * rows + row);
        }
    }
}
#endif
