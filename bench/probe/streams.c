#include "streams.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "endpoints.h"
#include "events.h"
#include "memory.h"
#include "pattern.h"
#include "timing.h"

enum { LONGEST_LINE = 1 << 20, TAIL = 4096, MOST_STRAYS = 1000, LONGEST_STRAY = 1024 };

typedef struct {
    int fd;
    Buffer line, head, tail;
    bool overlong;
    int64_t total, at_request;
} Output;

static Output outputs[OUTPUTS] = {{.fd = -1}, {.fd = -1}, {.fd = -1}}, *answers = &outputs[STDOUT];
static size_t head_size;
static Pattern ready_pattern, ignore_pattern;
static bool on_terminal, by_lengths, announced, ready;

static int input = -1, serial_peer = -1;
static struct stat stdin_pipe;
static Buffer request, whole, complaint;
static size_t request_written;
static bool awaiting_reply, gathering, whole_overlong;
static int64_t asked_at, replies, slowest_reply;

/* Lines on the reply stream that are no replies. */
static int64_t banners, strays[2];
static bool has_read_a_request, is_farewell;

void streams_keep(size_t size) { head_size = size; }
Error streams_set_ready(Words *pattern) { return pattern_compile(&ready_pattern, pattern); }
Error streams_set_ignore(Words *pattern) { return pattern_compile(&ignore_pattern, pattern); }
bool streams_are_ready(void) { return ready; }
bool streams_have_reply(void) { return !awaiting_reply; }
bool streams_use_stdin(void) { return answers == &outputs[STDOUT]; }
bool streams_were_asked(void) { return asked_at && !gathering; }
int64_t streams_slowest_reply(void) { return slowest_reply; }
bool streams_have_stray(void) { return strays[false]; }
int64_t streams_progress(void) {
    return (ready && (ready_pattern.present || endpoints_are_expected())) + replies;
}
bool streams_input_is_closed(void) { return input < 0; }
void streams_note_farewell(bool was_waiting) { is_farewell |= was_waiting; }

bool streams_is_stdin(const struct stat *file) {
    return file->st_dev == stdin_pipe.st_dev && file->st_ino == stdin_pipe.st_ino;
}

bool streams_may_be_channel(const struct stat *file) {
    return answers == &outputs[CHANNEL] &&
           (serial_peer >= 0 ? S_ISCHR(file->st_mode) : S_ISSOCK(file->st_mode));
}

void streams_totals(int64_t printed[OUTPUTS]) {
    for (int i = 0; i < OUTPUTS; i++) printed[i] = outputs[i].total;
}

Error streams_use_terminal(Words *arguments) {
    (void)arguments;
    on_terminal = true;
    return NULL;
}

Error streams_use_lengths(Words *arguments) {
    (void)arguments;
    by_lengths = true;
    return NULL;
}

Error streams_use_socket(Words *arguments) {
    (void)arguments;
    answers = &outputs[CHANNEL];
    return NULL;
}

Error streams_use_serial(Words *arguments) {
    answers = &outputs[CHANNEL];
    return serial_open(take_text(arguments), &answers->fd, &serial_peer);
}

Error streams_open(int child_ends[3]) {
    int *ours[3] = {&input, &outputs[STDOUT].fd, &outputs[STDERR].fd};
    for (int i = 0; i < 3; i++) child_ends[i] = -1;
    for (int i = 0; i < 3; i++) {
        int ends[2];
        if (*ours[i] >= 0) close(*ours[i]);
        if (i == STDOUT_FILENO && on_terminal) {
            Error error = raw_pty_open(&ends[0], &ends[1]);
            if (error) return unable(error);
        } else if (pipe2(ends, O_CLOEXEC)) {
            return system_failure("cannot make a pipe");
        }
        *ours[i] = ends[i == 0];
        child_ends[i] = ends[i != 0];
        fcntl(*ours[i], F_SETFL, O_NONBLOCK);
    }
    fstat(input, &stdin_pipe);
    return NULL;
}

static void become_ready(int64_t time) {
    ready = true;
    Spent spent = timing_spent();
    Buffer *words = event("ready");
    put_number(words, time);
    timing_put(words, spent);
    memory_at_ready();
}

static void announce(int64_t time) {
    announced = true;
    if (!endpoints_are_expected()) become_ready(time);
}

bool streams_check_ready(void) {
    int connection;
    if (ready || !endpoints_are_expected() || (ready_pattern.present && !announced) ||
        !endpoints_are_up(&connection))
        return ready;
    become_ready(now());
    if (answers == &outputs[CHANNEL] && answers->fd < 0)
        answers->fd = endpoints_keep(connection);
    else if (connection >= 0)
        close(connection);
    return true;
}

static int request_fd(void) { return answers == &outputs[CHANNEL] ? answers->fd : input; }

/* A line cannot answer a request that is still on its way. Only its newline may be left unread. */
static bool request_was_read(void) {
    int unread = 0;
    ioctl(answers == &outputs[CHANNEL] ? serial_peer : input, FIONREAD, &unread);
    return request_written == request.size && unread <= (request.size > 1);
}

static void report_reply(const Buffer *text, bool overlong, int64_t asked, int64_t answered) {
    if (overlong) {
        event("overlong");
        return;
    }
    Spent spent = timing_spent();
    Buffer *words = event("reply");
    put_number(words, asked);
    put_number(words, answered);
    put_bytes(words, text->data, text->size);
    put_bytes(words, complaint.data, text->size ? 0 : complaint.size);
    timing_put(words, spent);
}

static void report_stray(const Buffer *line) {
    if (strays[is_farewell]++ >= MOST_STRAYS) return;
    Buffer *words = event("stray");
    put_bytes(words, line->data, line->size < LONGEST_STRAY ? line->size : LONGEST_STRAY);
    put_number(words, is_farewell);
}

/* A line on the reply stream is a banner until the first request has been read, and then a reply or
 * a stray. */
static void account_for(const Output *output, int64_t time) {
    const Buffer *line = &output->line;
    if (gathering) {
        whole_overlong |= output->overlong || whole.size + line->size > LONGEST_LINE;
        if (!whole_overlong)
            buffer_add(&whole, line->data, line->size), buffer_add(&whole, "\n", 1);
        return;
    }
    bool may_answer = ready && awaiting_reply && request_was_read();
    has_read_a_request |= may_answer;
    if (!has_read_a_request) {
        banners += ready;
    } else if (may_answer) {
        awaiting_reply = false;
        replies++;
        if (time - asked_at > slowest_reply) slowest_reply = time - asked_at;
        report_reply(line, output->overlong, asked_at, time);
    } else {
        report_stray(line);
    }
}

static void finish_message(Output *output, int64_t time) {
    Buffer *line = &output->line;
    if (!announced && pattern_matches(&ready_pattern, line))
        announce(time);
    else if (output == answers && !pattern_matches(&ignore_pattern, line))
        account_for(output, time);
    line->size = 0;
    output->overlong = false;
}

static void split_lines(Output *output, const char *at, const char *end, int64_t time) {
    Buffer *line = &output->line;
    while (at < end) {
        const char *newline = memchr(at, '\n', end - at);
        size_t size = (newline ? newline : end) - at;
        output->overlong |= line->size + size > LONGEST_LINE;
        buffer_add(line, at, output->overlong ? 0 : size);
        if (newline && line->size && line->data[line->size - 1] == '\r') line->size--;
        if (newline) finish_message(output, time);
        at += size + 1;
    }
}

static void split_by_lengths(Output *output, const char *at, const char *end, int64_t time) {
    static size_t length_bytes, length;
    while (at < end) {
        if (length_bytes < 2)
            length |= (size_t)(uint8_t)*at++ << 8 * length_bytes++;
        else
            buffer_add(&output->line, at++, 1);
        if (length_bytes < 2 || output->line.size < length) continue;
        finish_message(output, time);
        length_bytes = length = 0;
    }
}

static void keep_for_log(Output *output, const char *data, size_t size) {
    size_t room = head_size - output->head.size, first = size < room ? size : room;
    Buffer *tail = &output->tail;
    output->total += size;
    buffer_add(&output->head, data, first);
    buffer_add(tail, data + first, size - first);
    if (tail->size > TAIL) {
        memmove(tail->data, tail->data + tail->size - TAIL, TAIL);
        tail->size = TAIL;
    }
}

/* Returns whether there may be more to read at once. */
static bool read_output(Output *output) {
    static char chunk[64 << 10];
    ssize_t got = read(output->fd, chunk, sizeof chunk);
    int64_t time = now();
    bool has_lengths =
        by_lengths && output == answers && (announced || ready || !ready_pattern.present);
    if (got < 0 && errno == EAGAIN) return false;
    if (got <= 0) {
        if (output->line.size && !has_lengths) finish_message(output, time);
        close(output->fd);
        output->fd = -1;
        return false;
    }
    keep_for_log(output, chunk, got);
    if (gathering && output == &outputs[STDERR] && complaint.size < TAIL)
        buffer_add(&complaint, chunk, got < TAIL ? got : TAIL);
    if (!announced && !ready_pattern.present) announce(time);
    (has_lengths ? split_by_lengths : split_lines)(output, chunk, chunk + got, time);
    return true;
}

static void close_input(void) {
    if (input >= 0) close(input);
    input = -1;
}

static void write_request(void) {
    ssize_t written =
        write(request_fd(), request.data + request_written, request.size - request_written);
    if (written > 0) request_written += written;
    bool broken = written < 0 && errno != EAGAIN;
    if (broken)
        request.size = 0, request_written = 1; /* nothing more to write, and never read in full */
    if (broken || (gathering && request_written == request.size)) close_input();
}

void streams_ask(Words text) {
    request.size = request_written = 0;
    buffer_add(&request, text.data, text.size);
    awaiting_reply = true;
    for (int i = 0; i < OUTPUTS; i++) outputs[i].at_request = outputs[i].total;
    asked_at = now();
    write_request();
}

void streams_ask_once(Words text) {
    gathering = true;
    whole.size = complaint.size = 0;
    streams_ask(text);
}

void streams_reply_whole(int64_t asked, int64_t answered) {
    streams_drain();
    if (whole.size) whole.size--;
    report_reply(&whole, whole_overlong, asked, answered);
}

void streams_close_input(void) {
    if (!gathering) close_input(); /* or else it closes once the request is written */
}

void streams_prepare(struct pollfd fds[STREAM_FDS]) {
    for (int i = 0; i < OUTPUTS; i++) fds[i] = (struct pollfd){outputs[i].fd, POLLIN, 0};
    fds[OUTPUTS] = (struct pollfd){request_written < request.size ? request_fd() : -1, POLLOUT, 0};
}

void streams_service(const struct pollfd fds[STREAM_FDS]) {
    for (int i = 0; i < OUTPUTS; i++)
        if (fds[i].revents) read_output(&outputs[i]);
    if (fds[OUTPUTS].revents) write_request();
}

void streams_drain(void) {
    /* Bounded, in case the subject goes on writing, or handed its pipe to a process outside its
     * tree. */
    for (int i = 0; i < OUTPUTS; i++)
        for (int reads = 0; reads < 64 && outputs[i].fd >= 0 && read_output(&outputs[i]); reads++)
            continue;
}

void streams_report(void) {
    static const char *const names[OUTPUTS] = {"stdout", "stderr", "channel"};
    /* Killing the subject flushed nothing, so a half-written line must not now pass for a whole
     * one. */
    announced = true;
    awaiting_reply = false;
    streams_drain();
    put_number(event("banner"), banners);
    for (int i = 0; i < OUTPUTS; i++) {
        Buffer *log = event("output");
        put_text(log, names[i]);
        put_number(log, outputs[i].total);
        put_number(log, outputs[i].at_request);
        put_bytes(log, outputs[i].head.data, outputs[i].head.size);
        put_bytes(log, outputs[i].tail.data, outputs[i].tail.size);
    }
}
