/* A framing: where one message ends and the next begins, in what the subject writes.
 *
 * Each is a file framing_NAME.c. It declares a step (step.h) that passes its Framing to
 * `streams_use_framing`. Nothing else lists it. */
#pragma once
#include "base.h"

enum { LONGEST_MESSAGE = 1 << 20 }; /* bytes */

/* One unit of output, such as a line. */
typedef struct {
    Buffer text;      /* without its framing */
    bool is_overlong; /* it has passed LONGEST_MESSAGE, and `text` is only a part of it */
} Message;

typedef struct {
    /* Moves bytes from the front of `data`, which is not empty, into the message. Returns true as
     * soon as the message is whole. It is then emptied before the next call. */
    bool (*extract)(Message *message, Words *data);
    /* Whether an unfinished message counts as whole when the stream ends. Without this, it is
     * dropped. */
    bool (*is_whole_at_end)(const Message *message);
} Framing;

/* The framing of replies until a step selects another, and of all other output. */
extern const Framing line_framing;
