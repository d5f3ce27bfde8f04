#include "container.h"

#include <string.h>

typedef struct {
    char tag[4];
    uint32_t offset, size;
} Section;

typedef struct {
    uint32_t mixed, sum;
} Checksum;

/* The words in a cache line, and how many bytes ahead a preload must be to hide DRAM's latency. */
enum { LINE_WORDS = 16, PRELOAD_AHEAD = 512 };

Error container_check_header(const uint8_t *bytes, size_t size, const char magic[4],
                             unsigned newest_version) {
    if (!bytes || size < CONTAINER_MIN_SIZE) return E_SIZE;
    if ((uintptr_t)bytes % CONTAINER_ALIGN) return E_MODEL_ALIGN;
    const ContainerHeader *header = (const void *)bytes;
    if (memcmp(header->magic, magic, 4) || header->version == 0) return E_MAGIC;
    if (header->version > newest_version) return E_VERSION;
    return header->size == size && size % sizeof(uint64_t) == 0 ? OK : E_SIZE;
}

/* Each step is a bijection of the state, so a change to one word always shows.
 * CRC-32 costs three times as much. */
static inline void mix(Checksum *checksum, uint32_t word) {
    checksum->mixed = ((checksum->mixed << 13 | checksum->mixed >> 19) + word) * 0x9E3779B1u;
    /* Or the compiler multiplies again for the sum, which holds the next step up. */
    __asm__("" : "+r"(checksum->mixed));
    checksum->sum += checksum->mixed;
}

uint64_t container_checksum(const uint8_t *bytes, size_t size) {
    const uint32_t *words = (const void *)bytes;
    size_t count = (size - sizeof(uint64_t)) / 4;
    Checksum checksum = {1, 0};
    for (size_t lines = count / LINE_WORDS; lines; lines--, words += LINE_WORDS) {
        __builtin_prefetch((const char *)words + PRELOAD_AHEAD);
#pragma GCC unroll 16
        for (int i = 0; i < LINE_WORDS; i++) mix(&checksum, words[i]);
    }
    for (size_t i = 0; i < count % LINE_WORDS; i++) mix(&checksum, words[i]);
    return (uint64_t)checksum.sum << 32 | checksum.mixed;
}

uint64_t container_stored_checksum(const uint8_t *bytes, size_t size) {
    uint64_t stored;
    memcpy(&stored, bytes + size - sizeof stored, sizeof stored);
    return stored;
}

Error container_check_content(const uint8_t *bytes, size_t size) {
    bool intact = container_checksum(bytes, size) == container_stored_checksum(bytes, size);
    return intact ? OK : E_CHECKSUM;
}

void reader_seek(Reader *reader, const char tag[4], unsigned nth) {
    uint32_t count = ((const ContainerHeader *)reader->bytes)->sections;
    reader->at = sizeof(ContainerHeader);
    reader->end = reader->size;
    const Section *directory = reader_array(reader, count, sizeof(Section));
    for (uint32_t i = 0; directory && i < count; i++) {
        Section section = directory[i];
        if (memcmp(section.tag, tag, 4) || nth--) continue;
        if (section.offset % CONTAINER_ALIGN ||
            (uint64_t)section.offset + section.size > reader->size)
            break;
        reader->at = section.offset;
        reader->end = section.offset + section.size;
        return;
    }
    reader->failed = true;
}

static const void *advance(Reader *reader, uint64_t bytes, size_t align) {
    size_t start = (reader->at + align - 1) & ~(align - 1);
    reader->failed |= start + bytes > reader->end;
    if (reader->failed) return NULL;
    reader->at = start + (size_t)bytes;
    return reader->bytes + start;
}

const void *reader_array(Reader *reader, uint64_t count, size_t item_size) {
    return advance(reader, count * item_size, CONTAINER_ALIGN);
}

uint32_t reader_word(Reader *reader, uint32_t low, uint32_t high) {
    const uint32_t *word = advance(reader, 4, 4);
    uint32_t value = word ? *word : low;
    reader->failed |= value < low || value > high;
    return reader->failed ? low : value;
}

Strings reader_strings(Reader *reader) {
    Strings strings;
    strings.count = reader_word(reader, 0, UINT32_MAX - 1);
    strings.size = reader_word(reader, 0, UINT32_MAX);
    strings.offsets = reader_array(reader, strings.count + 1, sizeof(uint32_t));
    strings.bytes = reader_array(reader, strings.size, 1);
    return strings;
}

Error strings_get(const Strings *strings, uint32_t index, Text *text) {
    if (index >= strings->count) return E_MALFORMED;
    uint32_t start = strings->offsets[index], end = strings->offsets[index + 1];
    if (start > end || end > strings->size) return E_MALFORMED;
    *text = (Text){strings->bytes + start, end - start};
    return OK;
}
