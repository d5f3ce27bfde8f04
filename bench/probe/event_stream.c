#include "event_stream.h"

#include "reply_end.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static bool is_named(const EventStream *stream, const char *wanted) {
    Words name = {stream->name, stream->name_size};
    size_t mark = strlen(BYTE_ORDER_MARK);
    bool may_have_mark = !stream->is_past_first_line && name.size >= mark;
    if (may_have_mark && !memcmp(name.data, BYTE_ORDER_MARK, mark)) skip_bytes(&name, mark);
    return name.size == strlen(wanted) && !memcmp(name.data, wanted, name.size);
}

static void end_name(EventStream *stream, Message *message) {
    stream->is_data = is_named(stream, "data");
    stream->type_size = 0;
    stream->stage = stream->is_data || is_named(stream, "event") ? BEFORE_VALUE : IN_OTHER_LINE;
    if (!stream->is_data) return;
    message_add(message, "\n", stream->has_data ? 1 : 0);
    stream->has_data = true;
    stream->line_start = message->text.size;
}

/* Returns whether it ends the reply. */
static bool end_line(EventStream *stream, Message *message) {
    if (stream->stage == IN_NAME) end_name(stream, message);
    stream->stage = IN_NAME;
    stream->name_size = 0;
    stream->is_past_first_line = true;
    if (!stream->is_data) {
        message->is_error |= stream->type_size == 5 && !memcmp(stream->type, "error", 5);
        return false;
    }
    const Buffer *text = &message->text;
    Words line = {text->data + stream->line_start, text->size - stream->line_start};
    return reply_end_matches(line);
}

static void add_byte(EventStream *stream, Message *message, char byte) {
    if (stream->stage == IN_OTHER_LINE) return;
    if (stream->stage == IN_NAME) {
        if (byte == ':')
            end_name(stream, message);
        else if (stream->name_size < sizeof stream->name)
            stream->name[stream->name_size++] = byte;
        return;
    }
    bool is_padding = stream->stage == BEFORE_VALUE && byte == ' ';
    stream->stage = IN_VALUE;
    if (is_padding) return;
    if (stream->is_data)
        message_add(message, &byte, 1);
    else if (stream->type_size < sizeof stream->type)
        stream->type[stream->type_size++] = byte;
}

bool event_stream_is_in_a_line(const EventStream *stream) {
    return stream->stage != IN_NAME || stream->name_size;
}

bool event_stream_decode(EventStream *stream, Message *message, Words data) {
    for (size_t i = 0; i < data.size; i++) {
        char byte = data.data[i];
        bool is_second_half = byte == '\n' && stream->follows_return;
        stream->follows_return = byte == '\r';
        if (is_second_half) continue;
        if (byte != '\r' && byte != '\n')
            add_byte(stream, message, byte);
        else if (end_line(stream, message))
            return true;
    }
    return false;
}
