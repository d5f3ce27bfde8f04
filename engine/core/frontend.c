#include "frontend.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "pool.h"
#include "resident.h"
#include "serial.h"
#include "socket.h"

int frontend_fail(Error code, const char *subject) {
    lines_write(STDERR_FILENO, code,
                (const char *[LINES_MAX_FIELDS]){subject, error_message(code)});
    return code == E_USAGE ? 2 : 1;
}

static int ask_once(const LineServer *server, const char *request) {
    Reply reply = lines_answer(server, (const uint8_t *)request, strlen(request));
    if (lines_write(server->output, reply.code, reply.fields))
        return frontend_fail(E_STREAM, "standard output");
    return !reply.answered;
}

static const char *volatile socket_path;

static void on_termination(int number) {
    (void)number;
    if (socket_path) unlink(socket_path);
    _exit(0);
}

static int64_t milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* Nothing here blocks but the poll, and each turn gives each client at most one answer. */
static Error serve(SocketServer *sockets, Serial *serial) {
    while (sockets->listener >= 0 || serial->descriptor >= 0) {
        struct pollfd watched[1 + SOCKET_WATCHED] = {serial_watch(serial)};
        int timeout = socket_watch(sockets, milliseconds(), watched + 1);
        if (poll(watched, 2 + sockets->count, serial_has_work(serial) ? 0 : timeout) < 0 &&
            errno != EINTR)
            return E_STREAM;
        serial_step(serial, watched[0].revents);
        socket_step(sockets, milliseconds(), watched + 1);
    }
    return OK;
}

static int run_daemon(const Options *options, const LineServer *server, size_t longest_reply) {
    static Pool pool;
    static SocketServer sockets = {.listener = -1};
    static Serial serial = {.descriptor = -1};
    size_t for_sockets = options->socket ? socket_memory(server) : 0;
    size_t for_serial = options->serial ? at_memory(server, longest_reply) : 0;
    Error error = pool_open(&pool, pool_blocks(for_sockets) + pool_blocks(for_serial));
    if (error) return frontend_fail(error, "the clients' buffers");
    milliseconds(); /* the kernel's clock pages have to be faulted in too */
    make_resident();

    if (options->serial) {
        at_open(&serial.at, server, longest_reply, pool_take(&pool, for_serial));
        error = serial_open(&serial, options->serial, options->speed);
        if (error) return frontend_fail(error, options->serial);
    }
    /* Last, because a client may take a socket that accepts for a daemon that is ready. */
    if (options->socket) {
        error = socket_open(&sockets, options->socket, server, pool_take(&pool, for_sockets));
        if (error) return frontend_fail(error, options->socket);
        socket_path = options->socket;
    }
    signal(SIGTERM, on_termination);
    signal(SIGINT, on_termination);
    lines_ready(server->output); /* a daemon may have nobody to tell */
    error = serve(&sockets, &serial);
    return error ? frontend_fail(error, "poll") : 0;
}

int frontend_run(const Options *options, const LineServer *server, size_t longest_reply) {
    signal(SIGPIPE, SIG_IGN);
    if (options->ask) return ask_once(server, options->ask);
    if (options->socket || options->serial) return run_daemon(options, server, longest_reply);
    Error error = lines_serve(server);
    return error ? frontend_fail(error, "standard input or output") : 0;
}
