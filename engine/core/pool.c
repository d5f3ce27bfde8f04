#include "pool.h"

static void flip(Pool *pool, size_t first, size_t count) {
    for (size_t block = first; block < first + count; block++)
        pool->taken[block / 8] ^= 1u << block % 8;
}

void *pool_take(Pool *pool, size_t bytes) {
    size_t wanted = pool_blocks(bytes), run = 0;
    for (size_t block = 0; wanted && block < pool->blocks; block++) {
        run = pool->taken[block / 8] >> block % 8 & 1 ? 0 : run + 1;
        if (run == wanted) {
            size_t first = block + 1 - wanted;
            flip(pool, first, wanted);
            return pool->base + first * POOL_BLOCK;
        }
    }
    return NULL;
}

void pool_give(Pool *pool, void *memory, size_t bytes) {
    if (memory)
        flip(pool, (size_t)((uint8_t *)memory - pool->base) / POOL_BLOCK, pool_blocks(bytes));
}
