#include "frames.h"

#include <string.h>

enum { ESCAPE = 0x7d, FLIP = 0x40, MARK_SIZE = 2 };
#define CRC_POLYNOMIAL 0xedb88320

/* For four bytes at a time: [n][b] is the CRC of the byte b and then n zeros. */
static uint32_t crc_table[4][256];

void frames_prepare(void) {
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (int bit = 0; bit < 32; bit++) {
            crc = crc >> 1 ^ (crc & 1 ? CRC_POLYNOMIAL : 0);
            if (bit % 8 == 7) crc_table[bit / 8][byte] = crc;
        }
    }
}

static uint32_t crc32(const char *data, size_t size) {
    uint32_t crc = ~0u, word;
    for (; size >= 4; data += 4, size -= 4) {
        memcpy(&word, data, 4);
        crc ^= word;
        crc = crc_table[3][crc & 255] ^ crc_table[2][crc >> 8 & 255] ^
              crc_table[1][crc >> 16 & 255] ^ crc_table[0][crc >> 24];
    }
    while (size--) crc = crc >> 8 ^ crc_table[0][(crc ^ *data++) & 255];
    return ~crc;
}

/* A terminal might act on any of these but the escape itself. */
static bool needs_escape(uint8_t byte) {
    return byte < 0x20 || byte == ESCAPE || byte == 0x7f || byte == 0xff;
}

void frame_encode(Buffer *line, Header header, Words payload) {
    static Buffer body;
    body.size = line->size = 0;
    buffer_add(&body, &header, sizeof header);
    buffer_add(&body, payload.data, payload.size);
    uint32_t crc = crc32(body.data, body.size);
    buffer_add(&body, &crc, sizeof crc);

    buffer_add(line, "\n#<", 1 + MARK_SIZE);
    char *out = buffer_reserve(line, 2 * body.size + 1);
    for (size_t i = 0; i < body.size; i++) {
        uint8_t byte = body.data[i];
        if (needs_escape(byte)) {
            *out++ = ESCAPE;
            byte ^= FLIP;
        }
        *out++ = byte;
    }
    *out++ = '\n';
    line->size = out - line->data;
}

/* Returns the new size. */
static size_t unescape(char *data, size_t size) {
    char *out = data, *end = data + size;
    for (char *in = data; in < end;) {
        char byte = *in++;
        if (byte == ESCAPE && in < end) byte = *in++ ^ FLIP;
        *out++ = byte;
    }
    return out - data;
}

FrameStatus frame_decode(char *line, size_t size, Header *header, Words *payload) {
    if (size && line[size - 1] == '\r') size--;
    if (size < MARK_SIZE || memcmp(line, "#>", MARK_SIZE)) return NOT_A_FRAME;
    char *body = line + MARK_SIZE;
    size = unescape(body, size - MARK_SIZE);
    uint32_t crc;
    if (size < sizeof *header + sizeof crc) return NOT_A_FRAME;
    size -= sizeof crc;
    memcpy(&crc, body + size, sizeof crc);
    if (crc != crc32(body, size)) return FRAME_DAMAGED;
    memcpy(header, body, sizeof *header);
    *payload = (Words){body + sizeof *header, size - sizeof *header};
    return FRAME_VALID;
}
