/* The library's public functions. */
#include "claw.h"

_Static_assert((int)PICO_CLAW_OUT_OF_SCOPE == E_OUT_OF_SCOPE, "the header repeats this code");
_Static_assert((int)PICO_CLAW_VALUE_MISSING == E_VALUE_MISSING, "the header repeats this code");
_Static_assert((int)PICO_CLAW_ALIGN == CONTAINER_ALIGN, "the header repeats this alignment");

/* An arena holds the PicoClaw, and then its pool from the next multiple of this. */
enum { CACHE_LINE = 64 };

static size_t arena_for(size_t blocks) {
    size_t lines = (sizeof(PicoClaw) + CACHE_LINE - 1) / CACHE_LINE + 1;
    return lines * CACHE_LINE + blocks * POOL_BLOCK;
}

/* Fills all of `claw` but the place of its pool. */
static Error plan(PicoClaw *claw, const void *model, size_t size) {
    TRY(model_read(&claw->model, model, size));
    claw->pool = (Pool){.blocks = workspace_plan(&claw->workspace, &claw->model)};
    return claw->pool.blocks > POOL_MAX_BLOCKS ? E_POOL : OK;
}

int pico_claw_arena_size(const void *model, size_t size, size_t *needed) {
    PicoClaw claw;
    *needed = 0;
    TRY(container_check_header(model, size, "PCLA", FORMAT_VERSION));
    Error error = plan(&claw, model, size);
    if (error) {
        /* Only a failure pays for the checksum here, to tell damage from a bad export. */
        TRY(container_check_content(model, size));
        return error;
    }
    *needed = arena_for(claw.pool.blocks);
    return OK;
}

int pico_claw_open(PicoClaw **claw, const void *model, size_t size, void *arena,
                   size_t arena_size) {
    *claw = NULL;
    TRY(container_check_header(model, size, "PCLA", FORMAT_VERSION));
    TRY(container_check_content(model, size));
    if ((uintptr_t)arena % PICO_CLAW_ALIGN) return E_ARENA_ALIGN;
    if (!arena || arena_size < arena_for(0)) return E_ARENA_SMALL;
    PicoClaw *opened = arena;
    TRY(plan(opened, model, size));
    if (arena_size < arena_for(opened->pool.blocks)) return E_ARENA_SMALL;
    uint8_t *rest = (uint8_t *)(opened + 1);
    opened->pool.base = rest + -(uintptr_t)rest % CACHE_LINE;
    *claw = opened;
    return OK;
}

int pico_claw_run(PicoClaw *claw, const char *text, size_t size, PicoClawAnswer *answer) {
    return claw_answer(claw, (Text){(const uint8_t *)text, size}, answer);
}

const char *pico_claw_message(int code) { return error_message(code); }
