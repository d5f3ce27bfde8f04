/* Requests and replies on connections to the socket of the step "expect-socket". */
#include "route.h"
#include "step.h"
#include "streams.h"

static bool is_socket(const struct stat *file) { return S_ISSOCK(file->st_mode); }

static Route socket_route = {
    .reply_stream = CHANNEL,
    .adopt_connection = streams_use_channel,
    .may_be_channel = is_socket,
};

/* `connection` is "lasting", "renewed" or "per-request". */
static Error use_socket(Words *arguments) {
    const char *connection = take_text(arguments);
    if (!strcmp(connection, "renewed")) socket_route.connection = RENEWED;
    if (!strcmp(connection, "per-request")) socket_route.connection = PER_REQUEST;
    socket_route.half_closes = take_number(arguments);
    streams_use_route(&socket_route);
    return NULL;
}
STEP("use-socket", use_socket, "connection:text half_closes:flag");
