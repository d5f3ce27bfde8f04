/* SHA-256, as FIPS 180-4 defines it. */
#pragma once
#include "base.h"

enum { SHA256_HEX_SIZE = 65 }; /* with its NUL */

/* A hash in progress. */
typedef struct {
    uint32_t state[8];
    uint8_t block[64]; /* the bytes that do not yet fill one */
    uint64_t size;     /* of all that was added */
} Sha256;

void sha256_start(Sha256 *hash);
void sha256_add(Sha256 *hash, const void *data, size_t size);
void sha256_finish(Sha256 *hash, char hex[SHA256_HEX_SIZE]);
