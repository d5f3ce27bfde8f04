#include "pool.h"

#include <sys/mman.h>

Error pool_open(Pool *pool, size_t blocks) {
    if (blocks > POOL_MAX_BLOCKS) return E_POOL;
    /* Private and anonymous, since a full tmpfs can turn a touch of shared memory into SIGBUS. */
    void *base =
        mmap(NULL, blocks * POOL_BLOCK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (base == MAP_FAILED) return E_NO_MEMORY;
    *pool = (Pool){.base = base, .blocks = blocks};
    /* MAP_POPULATE may give up in silence. A write cannot. */
    for (size_t block = 0; block < blocks; block++)
        ((volatile uint8_t *)base)[block * POOL_BLOCK] = 0;
    return OK;
}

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
