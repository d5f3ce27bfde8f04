/* Requests and replies, each delivered exactly once, over standard input and output. docs/probe.md
 * has the format. */
#pragma once
#include "base.h"

/* What the link calls. */
typedef struct {
    void (*answer)(Words request, Buffer *reply);
    void (*reset)(void); /* a new host has arrived: forget the last one */
} LinkHandler;

/* Returns when the stream ends, the lease expires, a signal arrives or `link_hang_up` is called. */
void link_serve(LinkHandler handler);
void link_hang_up(void);
/* The next `size` bytes of the stream are no frames, and go to `sink`. */
void link_receive_raw(size_t size, void (*sink)(Words data));
