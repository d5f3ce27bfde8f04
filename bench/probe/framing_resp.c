/* A message is one value of RESP, the protocol of Redis. Its text has a line for each string or
 * number in that value. */
#include <stdlib.h>

#include "framing.h"
#include "step.h"
#include "streams.h"

#define MALFORMED "gave a reply that is not RESP"
#define NIL "(nil)"

typedef enum { TYPE, SIMPLE_VALUE, LENGTH, STRING, STRING_END, STRING_LF } Stage;

typedef struct {
    Stage stage;
    char type;
    char digits[12];
    size_t digit_count;
    int64_t string_left;
    int64_t values_after; /* that the arrays so far still lack, once the current one has ended */
    bool has_line;
} Parser;

static void begin_line(Parser *parser, Message *message) {
    if (parser->has_line) message_add(message, "\n", 1);
    parser->has_line = true;
}

/* Returns whether it was the last. */
static bool end_value(Parser *parser) {
    parser->stage = TYPE;
    return parser->values_after-- == 0;
}

static bool read_type(Parser *parser, Message *message, char type) {
    parser->type = type;
    parser->digit_count = 0;
    if (!type || !strchr("+-:,#(_$=!*~>%", type)) return reject(message, MALFORMED);
    message->is_error |= type == '-' || type == '!';
    parser->stage = strchr("$=!*~>%", type) ? LENGTH : SIMPLE_VALUE;
    if (parser->stage == SIMPLE_VALUE) begin_line(parser, message);
    if (type == '_') message_add(message, NIL, strlen(NIL));
    return false;
}

static bool end_length(Parser *parser, Message *message) {
    char *end;
    parser->digits[parser->digit_count] = 0;
    int64_t length = strtoll(parser->digits, &end, 10);
    if (end == parser->digits || *end != '\r' || length < -1) return reject(message, MALFORMED);
    if (length == -1) {
        begin_line(parser, message);
        message_add(message, NIL, strlen(NIL));
        return end_value(parser);
    }
    if (strchr("$=!", parser->type)) {
        begin_line(parser, message);
        parser->string_left = length;
        parser->stage = STRING;
        return false;
    }
    parser->values_after += parser->type == '%' ? 2 * length : length; /* a map has pairs */
    message->is_overlong |= parser->values_after > LONGEST_MESSAGE;
    return end_value(parser);
}

static bool read_byte(Parser *parser, Message *message, char byte) {
    switch (parser->stage) {
    case TYPE:
        return read_type(parser, message, byte);
    case SIMPLE_VALUE:
        if (byte != '\r' && byte != '\n') message_add(message, &byte, 1);
        return byte == '\n' && end_value(parser);
    case LENGTH:
        if (byte == '\n') return end_length(parser, message);
        if (parser->digit_count == sizeof parser->digits - 1) return reject(message, MALFORMED);
        parser->digits[parser->digit_count++] = byte;
        return false;
    case STRING_END:
        parser->stage = STRING_LF;
        return byte != '\r' && reject(message, MALFORMED);
    default:
        return byte == '\n' ? end_value(parser) : reject(message, MALFORMED);
    }
}

static bool extract_value(Message *message, Words *data) {
    Parser *parser = message_state(message, sizeof *parser);
    while (data->size && !message->is_overlong) {
        if (parser->stage == STRING) {
            parser->string_left -= message_take(message, data, parser->string_left);
            if (!parser->string_left) parser->stage = STRING_END;
            continue;
        }
        char byte = *data->data;
        skip_bytes(data, 1);
        if (read_byte(parser, message, byte)) return true;
    }
    return message->is_overlong;
}

static const Framing resp_framing = {.extract = extract_value};

static Error use_resp(Words *arguments) {
    (void)arguments;
    streams_use_framing(&resp_framing);
    return NULL;
}
STEP("use-resp", use_resp, "");
