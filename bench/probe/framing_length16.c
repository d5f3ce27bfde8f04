/* A message is a 16-bit little-endian length, and that many bytes. */
#include "framing.h"
#include "step.h"
#include "streams.h"

enum { PREFIX_SIZE = 2 };

/* The length of the current message. */
static struct {
    uint8_t bytes[PREFIX_SIZE];
    size_t received;
} prefix;

static bool extract_sized(Message *message, Words *data) {
    while (prefix.received < PREFIX_SIZE) {
        if (!data->size) return false;
        prefix.bytes[prefix.received++] = *data->data;
        skip_bytes(data, 1);
    }
    size_t length = prefix.bytes[0] | prefix.bytes[1] << 8;
    size_t size = smaller(data->size, larger(0, (int64_t)length - (int64_t)message->text.size));
    buffer_add(&message->text, data->data, size);
    skip_bytes(data, size);
    if (message->text.size < length) return false;
    prefix.received = 0;
    return true;
}

static const Framing length16_framing = {.extract = extract_sized};

static Error use_length16(Words *arguments) {
    (void)arguments;
    streams_use_framing(&length16_framing);
    return NULL;
}
STEP("use-length16", use_length16, "");
