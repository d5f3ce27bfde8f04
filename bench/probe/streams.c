#include "streams.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "events.h"
#include "raw_pty.h"
#include "readiness.h"
#include "replies.h"
#include "step.h"

enum { TAIL_SIZE = 4096, READ_SIZE = 64 << 10, MOST_READS_TO_DRAIN = 64 };

/* One stream that the subject writes. */
typedef struct {
    int fd;             /* or -1 */
    Message message;    /* the one that is arriving */
    Buffer head, tail;  /* for the log */
    int64_t total;      /* bytes */
    int64_t at_request; /* the total when the last request was sent */
} Output;

static struct {
    const Route *route;
    const Framing *framing; /* of replies */
    Output outputs[OUTPUTS];
    size_t head_size;
    bool stdout_is_terminal;
    int input; /* our end of standard input, or -1 */
    struct stat stdin_pipe;
} streams = {
    .route = &stdin_route,
    .framing = &line_framing,
    .outputs = {{.fd = -1}, {.fd = -1}, {.fd = -1}},
    .input = -1,
};

/* The latest request. */
static struct {
    Buffer bytes;
    size_t written;
    bool has_failed; /* so no more is written, and it is never read in full */
} request;

void streams_keep(size_t size) { streams.head_size = size; }
void streams_use_route(const Route *route) { streams.route = route; }
void streams_use_framing(const Framing *framing) { streams.framing = framing; }
void streams_use_channel(int fd) { streams.outputs[CHANNEL].fd = fd; }
const Route *streams_route(void) { return streams.route; }
bool streams_input_is_closed(void) { return streams.input < 0; }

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

void streams_totals(int64_t printed[OUTPUTS]) {
    for (int i = 0; i < OUTPUTS; i++) printed[i] = streams.outputs[i].total;
}

/* Standard output will be a terminal. */
static Error use_terminal(Words *arguments) {
    (void)arguments;
    streams.stdout_is_terminal = true;
    return NULL;
}
STEP("use-terminal", use_terminal, "");

static void close_fd(int *fd) {
    if (*fd >= 0) close(*fd);
    *fd = -1;
}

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
    for (int i = 0; i < 3; i++) child_ends[i] = -1;
    for (int i = 0; i < 3; i++) {
        Error error = open_stream(i, ours[i], &child_ends[i]);
        if (error) return error;
    }
    fstat(streams.input, &streams.stdin_pipe);
    return NULL;
}

static void keep_for_log(Output *output, Words data) {
    size_t for_head = smaller(data.size, streams.head_size - output->head.size);
    Buffer *tail = &output->tail;
    output->total += data.size;
    buffer_add(&output->head, data.data, for_head);
    buffer_add(tail, data.data + for_head, data.size - for_head);
    if (tail->size > TAIL_SIZE) {
        memmove(tail->data, tail->data + tail->size - TAIL_SIZE, TAIL_SIZE);
        tail->size = TAIL_SIZE;
    }
}

/* The ready line is a line, whatever the framing of the replies that follow it. */
static const Framing *framing_of(Stream stream) {
    bool carries_replies = stream == streams.route->reply_stream && !readiness_awaits_line();
    return carries_replies ? streams.framing : &line_framing;
}

static void finish_message(Stream stream, int64_t time) {
    Message *message = &streams.outputs[stream].message;
    bool is_ready_line = readiness_note_line(&message->text, time);
    if (!is_ready_line && stream == streams.route->reply_stream)
        replies_note_message(message, time);
    message->text.size = 0;
    message->is_overlong = false;
}

/* Returns whether there may be more to read at once. */
static bool read_output(Stream stream) {
    static char chunk[READ_SIZE];
    Output *output = &streams.outputs[stream];
    ssize_t size = read(output->fd, chunk, sizeof chunk);
    int64_t time = now();
    if (size < 0 && errno == EAGAIN) return false;
    const Framing *framing = framing_of(stream);
    if (size <= 0) {
        if (framing->is_whole_at_end && framing->is_whole_at_end(&output->message))
            finish_message(stream, time);
        close_fd(&output->fd);
        return false;
    }
    Words data = {chunk, size};
    keep_for_log(output, data);
    if (stream == STDERR && streams.route->collect_stderr) streams.route->collect_stderr(data);
    readiness_note_output(time);
    while (data.size)
        if (framing->extract(&output->message, &data)) finish_message(stream, time);
    return true;
}

static int request_fd(void) {
    return streams.route->reply_stream == CHANNEL ? streams.outputs[CHANNEL].fd : streams.input;
}

static size_t left_to_write(void) { return request.bytes.size - request.written; }

static void write_request(void) {
    ssize_t size = write(request_fd(), request.bytes.data + request.written, left_to_write());
    if (size > 0) request.written += size;
    request.has_failed = size < 0 && errno != EAGAIN;
    if (request.has_failed || (streams.route->has_one_request && !left_to_write()))
        close_fd(&streams.input);
}

int64_t streams_send(Words bytes) {
    if (streams.route->before_request) streams.route->before_request();
    request.bytes.size = request.written = 0;
    buffer_add(&request.bytes, bytes.data, bytes.size);
    for (int i = 0; i < OUTPUTS; i++) streams.outputs[i].at_request = streams.outputs[i].total;
    int64_t time = now();
    write_request();
    return time;
}

bool streams_request_was_read(void) {
    if (request.has_failed || left_to_write()) return false;
    int unread = streams.route->unread_bytes ? streams.route->unread_bytes() : 0;
    return unread == 0 || (unread == 1 && request.bytes.size > 1);
}

void streams_close_input(void) {
    /* With one request, it closes once that is written. */
    if (!streams.route->has_one_request) close_fd(&streams.input);
}

void streams_prepare(struct pollfd fds[STREAM_FDS]) {
    for (int i = 0; i < OUTPUTS; i++) fds[i] = (struct pollfd){streams.outputs[i].fd, POLLIN, 0};
    bool is_writing = left_to_write() && !request.has_failed;
    fds[OUTPUTS] = (struct pollfd){is_writing ? request_fd() : -1, POLLOUT, 0};
}

void streams_service(const struct pollfd fds[STREAM_FDS]) {
    for (Stream stream = STDOUT; stream < OUTPUTS; stream++)
        if (fds[stream].revents) read_output(stream);
    if (fds[OUTPUTS].revents) write_request();
}

/* Bounded, in case the subject goes on writing, or handed its pipe to a process outside its
 * tree. */
static void drain(Stream stream) {
    for (int reads = 0; reads < MOST_READS_TO_DRAIN; reads++)
        if (streams.outputs[stream].fd < 0 || !read_output(stream)) return;
}

void streams_drain(void) {
    for (Stream stream = STDOUT; stream < OUTPUTS; stream++) drain(stream);
}

void streams_report(void) {
    static const char *const names[OUTPUTS] = {"stdout", "stderr", "channel"};
    for (int i = 0; i < OUTPUTS; i++) {
        const Output *output = &streams.outputs[i];
        Buffer *words = event("output");
        put_text(words, names[i]);
        put_number(words, output->total);
        put_number(words, output->at_request);
        put_bytes(words, output->head.data, output->head.size);
        put_bytes(words, output->tail.data, output->tail.size);
    }
}
