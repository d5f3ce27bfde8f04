/* Requests on standard input, and replies on standard output. */
#include "route.h"
#include "streams.h"

const Route stdin_route = {
    .reply_stream = STDOUT,
    .unread_bytes = streams_unread_input,
};
