/* Requests and replies on one lasting connection, to the socket of the step "expect-socket". */
#include <sys/socket.h>

#include "route.h"
#include "step.h"
#include "streams.h"

static void adopt_connection(int connection) {
    /* It will end in a reset, which leaves the port free for the next run at once. */
    struct linger reset = {.l_onoff = 1, .l_linger = 0};
    setsockopt(connection, SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
    streams_use_channel(connection);
}

static bool is_socket(const struct stat *file) { return S_ISSOCK(file->st_mode); }

static const Route socket_route = {
    .reply_stream = CHANNEL,
    .adopt_connection = adopt_connection,
    .may_be_channel = is_socket,
};

static Error use_socket(Words *arguments) {
    (void)arguments;
    streams_use_route(&socket_route);
    return NULL;
}
STEP("use-socket", use_socket, "");
