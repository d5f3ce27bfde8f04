/* A message is a line, which ends in LF or CR LF. */
#include <string.h>

#include "framing.h"

static bool extract_line(Message *message, Words *data) {
    Buffer *text = &message->text;
    const char *newline = memchr(data->data, '\n', data->size);
    message_take(message, data, newline ? (size_t)(newline - data->data) : data->size);
    if (!newline) return false;
    skip_bytes(data, 1);
    if (text->size && text->data[text->size - 1] == '\r') text->size--;
    return true;
}

static bool has_begun(Message *message) { return message->text.size > 0; }

const Framing line_framing = {.extract = extract_line, .is_whole_at_end = has_begun};
