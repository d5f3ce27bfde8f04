/* A model file, mapped and never copied.
 * Another process or a failing disk can take it away at any moment. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

#include "error.h"

typedef struct {
    const uint8_t *bytes;
    size_t size;
    int descriptor;
    struct stat opened;
    uint64_t checksum;
} Mapped;

/* Maps the file and starts to read it. Opening the model checks it, and so makes it resident. */
Error mapped_open(Mapped *file, const char *path);

/* Runs `work`, the only place where the file's bytes may be read. E_VANISHED means that its results
 * are void. `work` can be abandoned at any read, and can see any bytes: it must own nothing and
 * bound every index. */
Error mapped_use(const Mapped *file, Error (*work)(void *), void *context);
