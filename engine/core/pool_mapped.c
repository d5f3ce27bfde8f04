/* A pool in memory from the system. It is apart from pool.c, which makes no system call. */
#include "pool.h"
#include "resident.h"

Error pool_open(Pool *pool, size_t blocks) {
    if (blocks > POOL_MAX_BLOCKS) return E_POOL;
    void *base;
    TRY(map_resident(blocks * POOL_BLOCK, &base));
    *pool = (Pool){.base = base, .blocks = blocks};
    return OK;
}
