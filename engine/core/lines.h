/* The line front end: one request a line in, one line of CODE and tab-separated fields out. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/uio.h>

#include "error.h"

enum { LINES_MAX_FIELDS = 20, LINES_MAX_PARTS = 1 + 2 * LINES_MAX_FIELDS };

typedef struct {
    int input, output;
    uint8_t *line; /* room for the longest request and a carriage return */
    size_t capacity;
    /* Fills `fields` with strings that last until the next call.
     * Failing with none gets the error's own message. */
    Error (*answer)(void *context, const uint8_t *request, size_t size,
                    const char *fields[LINES_MAX_FIELDS]);
    void *context;
} LineServer;

/* Prints READY, then serves until the input ends. */
Error lines_serve(const LineServer *server);

/* Writes one line. `fields` ends at its first NULL. */
Error lines_write(int descriptor, Error code, const char *const fields[LINES_MAX_FIELDS]);

/* The rest is shared with the other front ends. */

typedef struct {
    Error code;
    bool answered; /* false when the fields are only the error's message */
    const char *fields[LINES_MAX_FIELDS];
} Reply;

/* A `size` over the server's capacity gets E_TOO_LONG, and `request` is not read. */
Reply lines_answer(const LineServer *server, const uint8_t *request, size_t size);
Error lines_ready(int descriptor);
const char *lines_hex(Error code, char hex[5]);

/* A line without its line feed, which borrows `hex` and `fields`. Returns the number of parts. */
int lines_parts(Error code, const char *const fields[LINES_MAX_FIELDS], char hex[5],
                struct iovec *parts);
