/* Working memory, handed out in blocks that a bitmap tracks. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "error.h"

enum { POOL_BLOCK = 1024, POOL_MAX_BLOCKS = 2864 /* the last whole page under 2.8 MiB */ };

typedef struct {
    uint8_t *base;
    size_t blocks;
    uint8_t taken[POOL_MAX_BLOCKS / 8];
} Pool;

static inline size_t pool_blocks(size_t bytes) {
    return bytes / POOL_BLOCK + (bytes % POOL_BLOCK != 0);
}

/* Maps the pool's memory and makes it resident. A library sets `base` and `blocks` instead. */
Error pool_open(Pool *pool, size_t blocks);

/* The first free run that holds `bytes`, or NULL. */
void *pool_take(Pool *pool, size_t bytes);

/* `bytes` is what was asked of pool_take. Giving NULL does nothing. */
void pool_give(Pool *pool, void *memory, size_t bytes);
