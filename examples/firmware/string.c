/* The four functions that pico-cnn takes from a C library. With newlib, leave this file out. */
#include <stddef.h>
#include <stdint.h>

/* A Cortex-M4 loads and stores a word at any address. */
typedef uint32_t __attribute__((may_alias, aligned(1))) Word;

/* Copies forwards, which memmove relies on. */
void *memcpy(void *to, const void *from, size_t size) {
    uint8_t *target = to;
    const uint8_t *source = from;
    for (; size >= sizeof(Word); size -= sizeof(Word)) {
        *(Word *)target = *(const Word *)source;
        target += sizeof(Word);
        source += sizeof(Word);
    }
    while (size--) *target++ = *source++;
    return to;
}

void *memmove(void *to, const void *from, size_t size) {
    if ((uintptr_t)to - (uintptr_t)from >= size) return memcpy(to, from, size);
    while (size--) ((uint8_t *)to)[size] = ((const uint8_t *)from)[size];
    return to;
}

void *memset(void *to, int value, size_t size) {
    uint8_t *target = to;
    for (; size >= sizeof(Word); size -= sizeof(Word), target += sizeof(Word))
        *(Word *)target = (uint8_t)value * 0x01010101u;
    while (size--) *target++ = (uint8_t)value;
    return to;
}

int memcmp(const void *first, const void *second, size_t size) {
    for (const uint8_t *a = first, *b = second; size; size--, a++, b++)
        if (*a != *b) return *a - *b;
    return 0;
}
