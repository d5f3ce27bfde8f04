#include "lines.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "resident.h"

/* An inherited descriptor may be non-blocking.
 * Waiting for the client is the engine's idle state, so it has no end. */
static bool may_retry(int descriptor, short event) {
    if (errno == EAGAIN)
        return poll(&(struct pollfd){.fd = descriptor, .events = event}, 1, -1) > 0 ||
               errno == EINTR;
    return errno == EINTR;
}

static struct iovec part(const char *text) { return (struct iovec){(void *)text, strlen(text)}; }

static Error write_all(int descriptor, struct iovec *parts, int count) {
    while (count) {
        ssize_t written = writev(descriptor, parts, count);
        if (written < 0) {
            if (may_retry(descriptor, POLLOUT)) continue;
            return E_STREAM;
        }
        size_t left = (size_t)written;
        for (; count && left >= parts->iov_len; parts++, count--) left -= parts->iov_len;
        if (count) *parts = (struct iovec){(char *)parts->iov_base + left, parts->iov_len - left};
    }
    return OK;
}

const char *lines_hex(Error code, char hex[5]) {
    for (int digit = 0; digit < 4; digit++)
        hex[digit] = "0123456789ABCDEF"[code >> (12 - 4 * digit) & 15];
    hex[4] = 0;
    return hex;
}

int lines_parts(Error code, const char *const fields[LINES_MAX_FIELDS], char hex[5],
                struct iovec *parts) {
    int count = 0;
    parts[count++] = part(lines_hex(code, hex));
    for (int i = 0; i < LINES_MAX_FIELDS && fields[i]; i++) {
        parts[count++] = part("\t");
        parts[count++] = part(fields[i]);
    }
    return count;
}

Error lines_write(int descriptor, Error code, const char *const fields[LINES_MAX_FIELDS]) {
    char hex[5];
    struct iovec parts[LINES_MAX_PARTS + 1];
    int count = lines_parts(code, fields, hex, parts);
    parts[count++] = part("\n");
    return write_all(descriptor, parts, count);
}

Error lines_ready(int descriptor) {
    return write_all(descriptor, (struct iovec[]){part("READY\n")}, 1);
}

Reply lines_answer(const LineServer *server, const uint8_t *request, size_t size) {
    Reply reply = {.code = E_TOO_LONG};
    if (size <= server->capacity)
        reply.code = server->answer(server->context, request, size, reply.fields);
    reply.answered = reply.fields[0];
    if (!reply.answered) {
        reply.fields[0] = "";
        reply.fields[1] = error_message(reply.code);
    }
    return reply;
}

static Error reply(const LineServer *server, size_t size) {
    if (size && size <= server->capacity && server->line[size - 1] == '\r') size--;
    Reply answer = lines_answer(server, server->line, size);
    return lines_write(server->output, answer.code, answer.fields);
}

Error lines_serve(const LineServer *server) {
    signal(SIGPIPE, SIG_IGN);
    make_resident();
    TRY(lines_ready(server->output));
    size_t size = 0; /* stops one past the capacity, which marks the line as too long */
    for (;;) {
        uint8_t chunk[1024];
        ssize_t got = read(server->input, chunk, sizeof chunk);
        if (got == 0) return size ? reply(server, size) : OK;
        if (got < 0 && !may_retry(server->input, POLLIN)) return E_STREAM;
        for (ssize_t at = 0; at < got;) {
            const uint8_t *end = memchr(chunk + at, '\n', (size_t)(got - at));
            size_t length = (size_t)((end ? end : chunk + got) - (chunk + at));
            if (size + length > server->capacity) {
                size = server->capacity + 1;
            } else {
                memcpy(server->line + size, chunk + at, length);
                size += length;
            }
            if (!end) break;
            TRY(reply(server, size));
            size = 0;
            at = end + 1 - chunk;
        }
    }
}
