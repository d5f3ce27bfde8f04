/* The library on a mapped model file, with an arena from the system. It is no part of the library.
 */
#pragma once

#include "../core/mapped.h"
#include "../core/resident.h"
#include "pico_claw.h"

/* This reads the file's bytes: see mapped_use. */
static inline Error claw_open_mapped(PicoClaw **claw, const Mapped *file) {
    size_t size;
    void *arena;
    TRY(pico_claw_arena_size(file->bytes, file->size, &size));
    TRY(map_resident(size, &arena));
    return pico_claw_open(claw, file->bytes, file->size, arena, size);
}
