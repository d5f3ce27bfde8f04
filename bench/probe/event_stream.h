/* Decodes server-sent events, as the HTML standard defines them. */
#pragma once
#include "message.h"

/* All zero is the start of a stream. */
typedef struct {
    enum { IN_NAME, BEFORE_VALUE, IN_VALUE, IN_OTHER_LINE } stage;
    char name[12]; /* of the current line's field */
    size_t name_size;
    bool is_data; /* or else the value is the event's type */
    char type[8]; /* the start of that */
    size_t type_size;
    bool follows_return; /* so a line feed now ends no further line */
    bool has_data, is_past_first_line;
    size_t line_start; /* of the current data, in the message's text */
} EventStream;

/* Adds a line to the message for each `data` field, and marks it as an error after an event of the
 * type `error`. Returns true, at once, after a line that matches `reply_end`. */
bool event_stream_decode(EventStream *stream, Message *message, Words data);
bool event_stream_is_in_a_line(const EventStream *stream);
