/* One unit of the subject's output, such as a line or an HTTP reply, and when its bytes came. */
#pragma once
#include "base.h"

enum { LONGEST_MESSAGE = 1 << 20 }; /* bytes */

/* The times at which a message was read. Each is 0 until then. */
typedef struct {
    int64_t first, last;
    int64_t first_of_text; /* later than `first` if something precedes it, such as headers */
    int64_t longest_gap;   /* between two reads */
} Arrival;

/* All zero is an empty message. */
typedef struct {
    Buffer text;          /* without its framing */
    bool is_overlong;     /* it has passed LONGEST_MESSAGE, and `text` is only a part of it */
    const char *problem;  /* how it breaks its protocol, as a phrase about the subject; or NULL */
    bool is_error;        /* its protocol marks it as an error */
    int status;           /* HTTP's, or 0 */
    bool is_last;         /* its connection will carry no more */
    bool was_left_early;  /* the rest of it is still coming, and is of no interest */
    bool is_event_stream; /* so `arrival` leaves out what only keeps the connection alive */
    bool is_only_interim; /* all that has come precedes the reply, so `arrival` leaves it out */
    Arrival arrival;
    Buffer state; /* the framing's own */
} Message;

void message_add(Message *message, const void *data, size_t size);
/* Moves at most `most` bytes from the front of `data` into the message. Returns how many. */
size_t message_take(Message *message, Words *data, uint64_t most);
/* Adds a line and its newline to a message of several, with the times at which the line came. */
void message_add_line(Message *message, const Message *line);
void message_note_arrival(Message *message, int64_t time);
/* Room for a framing's state, which is all zero at the start of each message. */
void *message_state(Message *message, size_t size);
void message_clear(Message *message);
