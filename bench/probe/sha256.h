/* SHA-256, as FIPS 180-4 defines it. */
#pragma once
#include "base.h"

typedef struct {
    uint32_t state[8];
    uint8_t block[64];
    uint64_t size;
} Sha256;

void sha256_start(Sha256 *hash);
void sha256_add(Sha256 *hash, const void *data, size_t size);
void sha256_finish(Sha256 *hash, char hex[65]);
