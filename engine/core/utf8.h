#pragma once

#include <stddef.h>
#include <stdint.h>

enum { UTF8_MAX_BYTES = 4 };

/* The bytes that the first character takes,
 * or 0 if it is cut short, overlong, a surrogate or past U+10FFFF. */
size_t utf8_decode(const uint8_t *bytes, size_t size, uint32_t *code_point);

/* The number of characters, or -1 if the text is not valid UTF-8. */
long utf8_length(const uint8_t *bytes, size_t size);
