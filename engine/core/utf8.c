#include "utf8.h"

/* The bytes of the character that begins with `lead`, or 0 if none does. */
static size_t sequence_length(uint32_t lead) {
    if (lead < 0x80) return 1;
    if (lead < 0xC0) return 0;
    if (lead < 0xE0) return 2;
    if (lead < 0xF0) return 3;
    return lead < 0xF8 ? 4 : 0;
}

size_t utf8_decode(const uint8_t *bytes, size_t size, uint32_t *code_point) {
    static const uint32_t SMALLEST[] = {0, 0, 0x80, 0x800, 0x10000};
    if (!size) return 0;
    uint32_t value = bytes[0];
    size_t length = sequence_length(value);
    if (!length || length > size) return 0;
    if (length > 1) value &= 0x7Fu >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xC0) != 0x80) return 0;
        value = value << 6 | (bytes[i] & 0x3F);
    }
    if (value < SMALLEST[length] || value > 0x10FFFF || (value >= 0xD800 && value <= 0xDFFF))
        return 0;
    *code_point = value;
    return length;
}

long utf8_length(const uint8_t *bytes, size_t size) {
    long count = 0;
    uint32_t code_point;
    for (size_t at = 0, length; at < size; at += length, count++)
        if (!(length = utf8_decode(bytes + at, size - at, &code_point))) return -1;
    return count;
}
