#include "streams.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "events.h"
#include "raw_pty.h"
#include "step.h"

enum { STANDARD_OUTPUTS = 2, MOST_READS_TO_DRAIN = 64 };
#define LOOK_AGAIN_AFTER MILLISECOND

static struct {
    const Route *route;
    const Framing *framing; /* of replies */
    Reader outputs[STANDARD_OUTPUTS];
    bool stdout_is_terminal;
    int input; /* our end of standard input, or -1 */
    struct stat stdin_pipe;
} streams = {
    .route = &stdin_route,
    .framing = &line_framing,
    .outputs = {{.stream = STDOUT, .fd = -1}, {.stream = STDERR, .fd = -1}},
    .input = -1,
};

void streams_use_route(const Route *route) { streams.route = route; }
void streams_use_framing(const Framing *framing) { streams.framing = framing; }
void streams_use_channel(int fd) { client_use_channel(FIRST_CLIENT, fd); }
const Route *streams_route(void) { return streams.route; }
const Framing *streams_framing(void) { return streams.framing; }
int streams_input(void) { return streams.input; }
void streams_end_input(void) { close_fd(&streams.input); }
bool streams_input_is_closed(void) { return streams.input < 0; }

Reader *streams_reply_reader(int client) {
    Stream stream = streams.route->reply_stream;
    return stream == CHANNEL ? client_reader(client) : &streams.outputs[stream];
}

int streams_unread_input(void) {
    int unread = 0;
    ioctl(streams.input, FIONREAD, &unread);
    return unread;
}

bool streams_is_stdin(const struct stat *file) {
    return file->st_dev == streams.stdin_pipe.st_dev && file->st_ino == streams.stdin_pipe.st_ino;
}

bool streams_may_be_channel(const struct stat *file) {
    return streams.route->may_be_channel && streams.route->may_be_channel(file);
}

/* Standard output will be a terminal. */
static Error use_terminal(Words *arguments) {
    (void)arguments;
    streams.stdout_is_terminal = true;
    return NULL;
}
STEP("use-terminal", use_terminal, "");

static Error open_pipe(int *read_end, int *write_end) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC)) return system_failure("cannot make a pipe");
    *read_end = ends[0];
    *write_end = ends[1];
    return NULL;
}

/* Makes the subject's descriptor `number`, in place of that of an earlier process. */
static Error open_stream(int number, int *ours, int *theirs) {
    close_fd(ours);
    Error error;
    if (number == STDIN_FILENO) {
        error = open_pipe(theirs, ours);
    } else if (number == STDOUT_FILENO && streams.stdout_is_terminal) {
        error = raw_pty_open(ours, theirs);
        if (error) return unable(error);
    } else {
        error = open_pipe(ours, theirs);
    }
    if (!error) fcntl(*ours, F_SETFL, O_NONBLOCK);
    return error;
}

Error streams_open(int child_ends[3]) {
    int *ours[3] = {&streams.input, &streams.outputs[STDOUT].fd, &streams.outputs[STDERR].fd};
    for (int i = 0; i < STANDARD_OUTPUTS; i++) reader_close(&streams.outputs[i]);
    for (int i = 0; i < 3; i++) child_ends[i] = -1;
    for (int i = 0; i < 3; i++) {
        Error error = open_stream(i, ours[i], &child_ends[i]);
        if (error) return error;
    }
    fstat(streams.input, &streams.stdin_pipe);
    return NULL;
}

void streams_close_input(void) {
    /* With one request, it closes once that is written. */
    if (!streams.route->has_one_request) streams_end_input();
    if (streams.route->connection == LASTING) return;
    for (int i = 0; i < clients_count(); i++) client_hang_up(i);
}

/* Returns whether there may be more to read at once. */
static bool read_more(Reader *reader) {
    if (reader->stream == CHANNEL) return client_read(reader->client);
    if (reader->fd < 0) return false;
    ReadResult result = reader_read(reader);
    if (result >= READ_END) reader_close(reader);
    return result == READ_SOME;
}

/* The standard outputs, and then each client's channel. */
static int reader_count(void) { return STANDARD_OUTPUTS + clients_count(); }

static Reader *reader_at(int index) {
    if (index < STANDARD_OUTPUTS) return &streams.outputs[index];
    return client_reader(index - STANDARD_OUTPUTS);
}

size_t streams_prepare(struct pollfd fds[MOST_STREAM_FDS]) {
    for (int i = 0; i < STANDARD_OUTPUTS; i++)
        fds[i] = (struct pollfd){streams.outputs[i].fd, POLLIN, 0};
    clients_prepare(fds + STANDARD_OUTPUTS);
    return STANDARD_OUTPUTS + 2 * clients_count();
}

void streams_service(const struct pollfd fds[MOST_STREAM_FDS]) {
    /* Standard error goes first, since it may explain an empty reply. */
    if (fds[STDERR].revents) read_more(&streams.outputs[STDERR]);
    if (fds[STDOUT].revents) read_more(&streams.outputs[STDOUT]);
    clients_service(fds + STANDARD_OUTPUTS);
    for (int i = 0; i < reader_count(); i++) {
        Reader *reader = reader_at(i);
        if (reader_has_settled_prompt(reader) && !read_more(reader)) reader_take_prompt(reader);
    }
}

int64_t streams_limit_patience(int64_t patience) {
    bool has_prompt = streams.outputs[STDOUT].prompt_at || streams.outputs[STDERR].prompt_at;
    return has_prompt || clients_are_waiting() ? smaller(patience, LOOK_AGAIN_AFTER) : patience;
}

/* Bounded, in case the subject goes on writing, or handed its pipe to a process outside its
 * tree. */
static void drain(Reader *reader) {
    for (int reads = 0; reads < MOST_READS_TO_DRAIN && read_more(reader); reads++) continue;
}

void streams_drain(void) {
    for (int i = 0; i < reader_count(); i++) drain(reader_at(i));
}

void streams_drain_replies(void) { drain(&streams.outputs[STDOUT]); }
