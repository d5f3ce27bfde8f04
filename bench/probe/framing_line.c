/* A message is a line, which ends in LF or CR LF. */
#include <string.h>

#include "framing.h"

static bool extract_line(Message *message, Words *data) {
    Buffer *text = &message->text;
    const char *newline = memchr(data->data, '\n', data->size);
    size_t size = newline ? (size_t)(newline - data->data) : data->size;
    if (text->size + size > LONGEST_MESSAGE) message->is_overlong = true;
    buffer_add(text, data->data, message->is_overlong ? 0 : size);
    skip_bytes(data, size);
    if (!newline) return false;
    skip_bytes(data, 1);
    if (text->size && text->data[text->size - 1] == '\r') text->size--;
    return true;
}

static bool has_begun(const Message *message) { return message->text.size > 0; }

const Framing line_framing = {.extract = extract_line, .is_whole_at_end = has_begun};
