/* A framing: where one message ends and the next begins, in what the subject writes.
 *
 * Each is a file framing_NAME.c. It declares a step (step.h) that passes its Framing to
 * `streams_use_framing`. Nothing else lists it. Several connections may be read at once, so it
 * keeps what it knows of a message in `message_state`. */
#pragma once
#include "message.h"

typedef struct {
    /* Moves bytes from the front of `data`, which is not empty, into the message. Returns true as
     * soon as the message is whole, or has a `problem`. It is then emptied before the next call. */
    bool (*extract)(Message *message, Words *data);
    /* Whether an unfinished message counts as whole when the stream ends. Without this, it is
     * dropped. */
    bool (*is_whole_at_end)(Message *message);
    /* Is shown each request, with the message that will be its reply. May be NULL. */
    void (*note_request)(Message *message, Words request);
    /* Whether the request does no harm if it arrives twice. Without this, none is. */
    bool (*is_repeatable)(Words request);
} Framing;

/* The framing of replies until a step selects another, and of all other output. */
extern const Framing line_framing;

/* Gives a message its `problem`. Returns true, as `extract` then must. */
static inline bool reject(Message *message, const char *problem) {
    message->problem = problem;
    return true;
}
