#include "fixed.h"

uint32_t square_root(uint64_t value) {
    uint32_t root = 0;
    for (uint32_t bit = 1u << 31; bit; bit >>= 1) {
        uint32_t trial = root | bit;
        if ((uint64_t)trial * trial <= value) root = trial;
    }
    return root;
}

uint32_t exp2_negative(uint64_t x) {
    if (x >= 17u << 12) return 0;
    /* A cubic through 1 and 1/2, fitted to the fraction; the whole part is a shift. */
    uint32_t fraction = x & 0xFFF;
    uint32_t sum = 15135 - (2586 * fraction >> 12);
    sum = 45317 - (sum * fraction >> 12);
    sum = 65536 - (sum * fraction >> 12);
    return sum >> (x >> 12);
}
