#include "sha256.h"

#include <stdio.h>
#include <string.h>

static const uint32_t initial_state[8] = {
    0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19,
};

static const uint32_t round_constants[64] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2,
};

static inline uint32_t rotate(uint32_t x, int bits) { return x >> bits | x << (32 - bits); }

static void compress(uint32_t state[8], const uint8_t *block) {
    uint32_t w[64], v[8];
    memcpy(w, block, 64);
    memcpy(v, state, sizeof v);
    for (int i = 0; i < 16; i++) w[i] = __builtin_bswap32(w[i]);
#pragma unroll 8
    for (int i = 16; i < 64; i++) {
        uint32_t x = w[i - 15], y = w[i - 2];
        w[i] = w[i - 16] + w[i - 7] + (rotate(x, 7) ^ rotate(x, 18) ^ x >> 3) +
               (rotate(y, 17) ^ rotate(y, 19) ^ y >> 10);
    }
    /* The working variables rotate by index, so that once unrolled they stay in their registers. */
    for (int base = 0; base < 64; base += 8) {
#pragma unroll
        for (int i = 0; i < 8; i++) {
            uint32_t a = v[-i & 7], b = v[(1 - i) & 7], c = v[(2 - i) & 7];
            uint32_t e = v[(4 - i) & 7], f = v[(5 - i) & 7], g = v[(6 - i) & 7];
            uint32_t sum = v[(7 - i) & 7] + (rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25)) +
                           (g ^ (e & (f ^ g))) + round_constants[base + i] + w[base + i];
            v[(3 - i) & 7] += sum;
            v[(7 - i) & 7] =
                sum + (rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22)) + ((a & b) | (c & (a | b)));
        }
    }
    for (int i = 0; i < 8; i++) state[i] += v[i];
}

void sha256_start(Sha256 *hash) {
    memcpy(hash->state, initial_state, sizeof initial_state);
    hash->size = 0;
}

void sha256_add(Sha256 *hash, const void *data, size_t size) {
    for (const uint8_t *next = data; size;) {
        size_t held = hash->size % 64;
        size_t part = size < 64 - held ? size : 64 - held;
        if (part < 64) memcpy(hash->block + held, next, part);
        if (held + part == 64) compress(hash->state, held ? hash->block : next);
        hash->size += part;
        next += part;
        size -= part;
    }
}

void sha256_finish(Sha256 *hash, char hex[SHA256_HEX_SIZE]) {
    uint64_t bits = __builtin_bswap64(hash->size * 8);
    sha256_add(hash, "\x80", 1);
    while (hash->size % 64 != 56) sha256_add(hash, "", 1);
    sha256_add(hash, &bits, sizeof bits);
    for (int i = 0; i < 8; i++) snprintf(hex + 8 * i, 9, "%08x", hash->state[i]);
}
