/* The AT command interpreter: bytes in, bytes out, and no system call.
 * serial.c connects it to a line. */
#pragma once

#include "lines.h"

typedef struct {
    const LineServer *server;
    uint8_t *line, *output;
    /* `size` stops one past the capacity, which marks the line as too long. */
    size_t size, line_capacity;
    size_t pending, output_capacity; /* whoever sends the output sets `pending` back to 0 */
    bool echo;
} At;

size_t at_memory(const LineServer *server, size_t longest_reply);
void at_open(At *at, const LineServer *server, size_t longest_reply, uint8_t *memory);

/* Only while nothing is pending. */
void at_receive(At *at, uint8_t byte);
