/* A message is an HTTP/1 response (RFC 9112), and its text is the body. */
#include <ctype.h>
#include <strings.h>

#include "event_stream.h"
#include "framing.h"
#include "step.h"
#include "streams.h"

enum { MOST_HEADER_BYTES = 64 << 10 };
enum { LINE_KEPT = 256 }; /* bytes; the fields that matter here are short */
enum { SWITCHING_PROTOCOLS = 101, OK = 200, NO_CONTENT = 204, NOT_MODIFIED = 304, ERRORS = 400 };
#define VERSION "HTTP/1."
#define MALFORMED(how) "gave a malformed HTTP reply: " how

typedef enum {
    STATUS_LINE,
    HEADER,
    SIZED_BODY,
    BODY_UNTIL_CLOSE,
    CHUNK_SIZE,
    CHUNK,
    CHUNK_END,
    TRAILER,
} Stage;

/* What the status line and the header fields say. */
typedef struct {
    bool has_length, is_chunked, is_event_stream;
    uint64_t length;
    bool says_close, keeps_alive;
} Head;

typedef struct {
    Stage stage;
    bool answers_head_request;
    Head head;
    char line[LINE_KEPT + 1];
    size_t line_size;    /* with what was not kept */
    size_t header_bytes; /* since the last byte of the body */
    uint64_t left;       /* of the body or the chunk */
    EventStream events;
} Parser;

/* Returns where the digits end, or NULL if there are none or too many. */
static const char *read_number(const char *text, unsigned base, uint64_t *number) {
    const char *digits = "0123456789abcdef", *at = text, *digit;
    for (*number = 0; (digit = memchr(digits, tolower((uint8_t)*at), base)); at++) {
        if (*number >> 56) return NULL;
        *number = *number * base + (digit - digits);
    }
    return at == text ? NULL : at;
}

static const char *skip_blanks(const char *text) { return text + strspn(text, " \t"); }

static bool read_status_line(Parser *parser, Message *message) {
    if (!*parser->line && !parser->line_size) return false; /* some end a body with a line break */
    const char *minor = parser->line + strlen(VERSION);
    uint64_t status;
    bool has_version = starts_with(parser->line, VERSION) && isdigit((uint8_t)*minor);
    const char *end = has_version && minor[1] == ' ' ? read_number(minor + 2, 10, &status) : NULL;
    if (!end || end - minor != 5 || (*end && *end != ' ') || status < 100)
        return reject(message, MALFORMED("its status line is not like `HTTP/1.1 200 OK`"));
    message->status = status;
    parser->head = (Head){.keeps_alive = *minor != '0'};
    parser->stage = HEADER;
    return false;
}

static bool read_length(Head *head, Message *message, const char *value) {
    uint64_t length;
    const char *end = read_number(value, 10, &length);
    if (!end || *skip_blanks(end))
        return reject(message, MALFORMED("its Content-Length is not a number of bytes"));
    if (head->has_length && head->length != length)
        return reject(message, MALFORMED("it has two different values of Content-Length"));
    head->has_length = true;
    head->length = length;
    return false;
}

static bool read_header(Parser *parser, Message *message) {
    char *name = parser->line;
    if (*name == ' ' || *name == '\t') return false; /* the rest of a folded field */
    char *colon = strchr(name, ':');
    if (!colon) return reject(message, MALFORMED("a line among its headers has no colon"));
    *colon = 0;
    const char *value = skip_blanks(colon + 1);
    Head *head = &parser->head;
    if (!strcasecmp(name, "content-length")) return read_length(head, message, value);
    if (!strcasecmp(name, "transfer-encoding")) {
        head->is_chunked = !strncasecmp(value, "chunked", 7) && !*skip_blanks(value + 7);
        if (!head->is_chunked)
            return reject(message, MALFORMED("its Transfer-Encoding is not `chunked`"));
    } else if (!strcasecmp(name, "connection")) {
        head->says_close |= strcasestr(value, "close") != NULL;
        head->keeps_alive |= strcasestr(value, "keep-alive") != NULL;
    } else if (!strcasecmp(name, "content-type")) {
        head->is_event_stream = !strncasecmp(value, "text/event-stream", 17);
    }
    return false;
}

static bool end_head(Parser *parser, Message *message) {
    const Head *head = &parser->head;
    int status = message->status;
    if (status == SWITCHING_PROTOCOLS)
        return reject(message, "switched from HTTP to another protocol");
    if (status < OK) {
        parser->stage = STATUS_LINE; /* the final response follows */
        message->is_only_interim = true;
        message->arrival = (Arrival){0};
        return false;
    }
    message->is_error = status >= ERRORS;
    message->is_last = head->says_close || !head->keeps_alive;
    if (parser->answers_head_request || status == NO_CONTENT || status == NOT_MODIFIED) return true;
    if (head->is_event_stream) {
        message->is_event_stream = true;
        message->arrival = (Arrival){0};
    }
    if (head->is_chunked) {
        parser->stage = CHUNK_SIZE;
    } else if (head->has_length) {
        parser->stage = SIZED_BODY;
        parser->left = head->length;
        return !head->length;
    } else {
        parser->stage = BODY_UNTIL_CLOSE;
        parser->left = UINT64_MAX;
        message->is_last = true;
    }
    return false;
}

static bool read_chunk_size(Parser *parser, Message *message) {
    const char *end = read_number(parser->line, 16, &parser->left);
    if (end) end = skip_blanks(end);
    if (!end || (*end && *end != ';'))
        return reject(message, MALFORMED("a chunk's size is not a hexadecimal number"));
    parser->stage = parser->left ? CHUNK : TRAILER;
    return false;
}

static bool end_line(Parser *parser, Message *message) {
    bool is_empty = !parser->line_size;
    switch (parser->stage) {
    case STATUS_LINE:
        return read_status_line(parser, message);
    case HEADER:
        return is_empty ? end_head(parser, message) : read_header(parser, message);
    case CHUNK_SIZE:
        return read_chunk_size(parser, message);
    case CHUNK_END:
        parser->stage = CHUNK_SIZE;
        return false;
    default:
        return is_empty; /* a trailer */
    }
}

/* These two faults show before a line ends, and the subject may never end one. */
static bool reject_early(const Parser *parser, Message *message, char byte) {
    size_t at = parser->line_size;
    if (!at && (byte == '\r' || byte == '\n')) return false;
    if (parser->stage == CHUNK_END && byte != '\n')
        return reject(message, MALFORMED("a chunk is longer than its size says"));
    if (parser->stage != STATUS_LINE || at >= strlen(VERSION) || byte == VERSION[at]) return false;
    if (at == 1 && *parser->line == '\r' && byte == '\n') return false;
    return reject(message, MALFORMED("it does not begin with `HTTP/1.`, or the body before it"
                                     " was longer than its Content-Length"));
}

static bool read_line_byte(Parser *parser, Message *message, char byte) {
    if (++parser->header_bytes > MOST_HEADER_BYTES)
        return reject(message, "sent HTTP headers past the limit of 64 KiB");
    message->is_only_interim = false;
    if (reject_early(parser, message, byte)) return true;
    if (byte != '\n') {
        if (parser->line_size < LINE_KEPT) parser->line[parser->line_size] = byte;
        parser->line_size++;
        return false;
    }
    size_t kept = smaller(parser->line_size, LINE_KEPT);
    if (kept && parser->line[kept - 1] == '\r') parser->line_size = --kept;
    parser->line[kept] = 0;
    bool is_whole = end_line(parser, message);
    parser->line_size = 0;
    return is_whole;
}

static bool read_body(Parser *parser, Message *message, Words *data) {
    Words part = {data->data, parser->left < data->size ? parser->left : data->size};
    skip_bytes(data, part.size);
    parser->left -= part.size;
    parser->header_bytes = 0;
    if (!parser->head.is_event_stream)
        message_add(message, part.data, part.size);
    else if (event_stream_decode(&parser->events, message, part))
        message->was_left_early = true;
    if (message->is_overlong || message->was_left_early) return true;
    if (parser->left) return false;
    if (parser->stage == SIZED_BODY) return true;
    parser->stage = CHUNK_END;
    return false;
}

/* The body has ended. An event stream has no end of its own to show that nothing is missing. */
static bool end_body(const Parser *parser, Message *message) {
    bool is_judged = message->problem || message->is_overlong || message->was_left_early;
    if (!message->is_event_stream || message->is_error || is_judged) return true;
    if (event_stream_is_in_a_line(&parser->events))
        return reject(message, "ended its stream in the middle of an event");
    return parser->events.has_data || reject(message, "ended its event stream with no data");
}

static bool extract_response(Message *message, Words *data) {
    Parser *parser = message_state(message, sizeof *parser);
    while (data->size) {
        Stage stage = parser->stage;
        if (stage == SIZED_BODY || stage == BODY_UNTIL_CLOSE || stage == CHUNK) {
            if (read_body(parser, message, data)) return end_body(parser, message);
            continue;
        }
        char byte = *data->data;
        skip_bytes(data, 1);
        if (read_line_byte(parser, message, byte)) return end_body(parser, message);
    }
    return false;
}

static bool is_ended_by_close(Message *message) {
    const Parser *parser = message_state(message, sizeof *parser);
    return parser->stage == BODY_UNTIL_CLOSE && end_body(parser, message);
}

static void note_method(Message *message, Words request) {
    Parser *parser = message_state(message, sizeof *parser);
    parser->answers_head_request = request.size > 5 && !memcmp(request.data, "HEAD ", 5);
}

static bool only_reads(Words request) {
    return request.size > 5 &&
           (!memcmp(request.data, "GET ", 4) || !memcmp(request.data, "HEAD ", 5));
}

static const Framing http_framing = {
    .extract = extract_response,
    .is_whole_at_end = is_ended_by_close,
    .note_request = note_method,
    .is_repeatable = only_reads,
};

static Error use_http(Words *arguments) {
    (void)arguments;
    streams_use_framing(&http_framing);
    return NULL;
}
STEP("use-http", use_http, "");
