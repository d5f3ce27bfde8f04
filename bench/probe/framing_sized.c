/* A message has a known size: the one that a prefix gives, or the same for all. */
#include "framing.h"
#include "step.h"
#include "streams.h"

static struct {
    size_t prefix_size; /* bytes; 0 if every message has `fixed_size` */
    bool is_big_endian;
    uint64_t fixed_size;
} format;

typedef struct {
    size_t prefix_received;
    uint64_t length;
} Progress;

static bool extract_sized(Message *message, Words *data) {
    Progress *progress = message_state(message, sizeof *progress);
    for (; progress->prefix_received < format.prefix_size; progress->prefix_received++) {
        if (!data->size) return false;
        uint64_t byte = (uint8_t)*data->data;
        skip_bytes(data, 1);
        if (format.is_big_endian)
            progress->length = progress->length << 8 | byte;
        else
            progress->length |= byte << 8 * progress->prefix_received;
    }
    uint64_t length = format.prefix_size ? progress->length : format.fixed_size;
    if (length > LONGEST_MESSAGE)
        return reject(message, "gave a length past the limit of 1 MiB; check `framing`");
    message_take(message, data, length - message->text.size);
    return message->text.size == length;
}

static const Framing sized_framing = {.extract = extract_sized};

static Error use_length_prefix(Words *arguments) {
    format.prefix_size = smaller(take_number(arguments), sizeof(uint64_t));
    format.is_big_endian = take_number(arguments);
    streams_use_framing(&sized_framing);
    return NULL;
}
STEP("use-length-prefix", use_length_prefix, "size:number is_big_endian:flag");

static Error use_fixed_size(Words *arguments) {
    format.fixed_size = larger(take_number(arguments), 1);
    streams_use_framing(&sized_framing);
    return NULL;
}
STEP("use-fixed-size", use_fixed_size, "size:number");
