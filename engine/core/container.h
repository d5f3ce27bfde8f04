/* The frame of a model file: header, directory of tagged sections, sections, checksum.
 * The toolchain's container.py writes it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "error.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "model files are little-endian and used in place");

typedef struct {
    char magic[4];
    uint16_t version, layers;
    uint32_t size, sections;
} ContainerHeader;

enum { CONTAINER_ALIGN = 16, CONTAINER_MIN_SIZE = sizeof(ContainerHeader) + sizeof(uint64_t) };

Error container_check_header(const uint8_t *bytes, size_t size, const char magic[4],
                             unsigned newest_version);
/* Reads every byte. The header must have been checked. */
Error container_check_content(const uint8_t *bytes, size_t size);
uint64_t container_checksum(const uint8_t *bytes, size_t size);
uint64_t container_stored_checksum(const uint8_t *bytes, size_t size);

/* Reads a file's sections array by array.
 * A failure sticks, so a loader asks once, before it uses any array. */
typedef struct {
    const uint8_t *bytes;
    size_t size, at, end;
    bool failed;
} Reader;

/* Moves to the `nth` section that has this tag. Sections that nobody asks for are ignored. */
void reader_seek(Reader *reader, const char tag[4], unsigned nth);
const void *reader_array(Reader *reader, uint64_t count, size_t item_size);

/* The next word. One outside low..high fails the reader and yields `low`. */
uint32_t reader_word(Reader *reader, uint32_t low, uint32_t high);

typedef struct {
    uint32_t count, size;
    const uint32_t *offsets;
    const uint8_t *bytes;
} Strings;

typedef struct {
    const uint8_t *bytes;
    size_t size;
} Text;

Strings reader_strings(Reader *reader);
Error strings_get(const Strings *strings, uint32_t index, Text *text);
