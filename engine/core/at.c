#include "at.h"

#include <string.h>
#include <strings.h>

#define ASK "AT+ASK="

enum {
    FRAMING = 256, /* room for an error's message, or for what surrounds a reply's fields */
    ESCAPED = 3,   /* the most bytes that one byte of a field can become */
};

static size_t line_capacity(const LineServer *server) {
    return strlen(ASK "\"\"") + server->capacity;
}

size_t at_memory(const LineServer *server, size_t longest_reply) {
    return line_capacity(server) + ESCAPED * longest_reply + FRAMING;
}

void at_open(At *at, const LineServer *server, size_t longest_reply, uint8_t *memory) {
    *at = (At){.server = server, .line = memory, .line_capacity = line_capacity(server)};
    at->output = memory + at->line_capacity;
    at->output_capacity = at_memory(server, longest_reply) - at->line_capacity;
}

static void put_byte(At *at, uint8_t byte) {
    if (at->pending < at->output_capacity) at->output[at->pending++] = byte;
}

static void put(At *at, const char *text) {
    while (*text) put_byte(at, (uint8_t)*text++);
}

/* As ITU-T V.250 writes a string constant. */
static void put_quoted(At *at, const char *text) {
    put(at, ",\"");
    for (; *text; text++) {
        if (*text == '"')
            put(at, "\\22");
        else if (*text == '\\')
            put(at, "\\5C");
        else
            put_byte(at, (uint8_t)*text);
    }
    put(at, "\"");
}

static bool starts_with(const At *at, const char *text) {
    return at->size >= strlen(text) && !strncasecmp((const char *)at->line, text, strlen(text));
}

static bool is(const At *at, const char *text) {
    return at->size == strlen(text) && starts_with(at, text);
}

static bool ask(At *at) {
    const uint8_t *request = at->line + strlen(ASK);
    size_t size = at->size - strlen(ASK);
    if (at->size <= at->line_capacity && size >= 2 && request[0] == '"' && request[size - 1] == '"')
        request++, size -= 2;
    Reply reply = lines_answer(at->server, request, size);
    char hex[5];
    put(at, "+ASK: ");
    put(at, lines_hex(reply.code, hex));
    for (int i = 0; i < LINES_MAX_FIELDS && reply.fields[i]; i++) put_quoted(at, reply.fields[i]);
    put(at, "\r\n");
    return reply.answered;
}

static bool execute(At *at) {
    if (is(at, "AT") || is(at, ASK "?")) return true;
    if (is(at, "ATE0") || is(at, "ATE1")) {
        at->echo = is(at, "ATE1");
        return true;
    }
    return starts_with(at, ASK) && ask(at);
}

static void end_line(At *at) {
    /* A peer that echoes sends our own words back, and answering those would never end. */
    if (at->size && !is(at, "OK") && !is(at, "ERROR") && !starts_with(at, "+ASK:")) {
        if (at->echo) put(at, "\r\n");
        put(at, execute(at) ? "OK\r\n" : "ERROR\r\n");
    }
    at->size = 0;
}

static void erase_character(At *at) {
    if (!at->size || at->size > at->line_capacity) return;
    while (--at->size && (at->line[at->size] & 0xC0) == 0x80) continue;
    if (at->echo) put(at, "\b \b");
}

void at_receive(At *at, uint8_t byte) {
    /* A line that is powered up or plugged in makes some noise. */
    bool is_noise = !at->size && (byte <= ' ' || byte >= 0xF8);
    if (byte == '\r' || byte == '\n') {
        end_line(at);
    } else if (byte == '\b' || byte == 0x7F) {
        erase_character(at);
    } else if (!is_noise) {
        if (at->size < at->line_capacity) at->line[at->size] = byte;
        if (at->size <= at->line_capacity) at->size++;
        if (at->echo) put_byte(at, byte);
    }
}
