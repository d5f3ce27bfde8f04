/* The link's frames, each of which is one line. docs/probe.md has the format. */
#pragma once
#include "base.h"

enum { FLAG_HELLO = 1, FLAG_MORE = 2, FLAG_NEXT = 4, FLAG_STRANGER = 8 };

typedef struct __attribute__((packed)) {
    uint32_t session, sequence;
    uint8_t flags;
} Header;

typedef enum { FRAME_VALID, FRAME_DAMAGED, NOT_A_FRAME } FrameStatus;

/* Comes before the other two. */
void frames_prepare(void);
/* Replaces the content of `line` by a frame to the host. */
void frame_encode(Buffer *line, Header header, Words payload);
/* Decodes a line from the host in place, without its newline. */
FrameStatus frame_decode(char *line, size_t size, Header *header, Words *payload);
