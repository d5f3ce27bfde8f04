#include "link.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "fields.h"
#include "clock.h"
#include "frames.h"
#include "messages.h"

enum { VERSION = 2 };
enum { LONGEST_LINE = 4 << 20, LONGEST_REQUEST = 256 << 20, READ_SIZE = 64 << 10 };

static struct {
    LinkHandler handler;
    volatile sig_atomic_t is_finished;
    Buffer pending;  /* the start of a line */
    size_t raw_size; /* bytes still to come that are no frames */
    void (*raw_sink)(Words data);
} stream;

static struct {
    Buffer owner;  /* while its lease runs, no other host may open a session */
    int64_t lease; /* nanoseconds of silence after which the probe ends; 0 for no limit */
    int64_t heard_at;
    size_t fragment_size; /* the most of a reply that goes in one frame */
    Header last;          /* of the newest frame accepted */
    Buffer last_answer;   /* to that frame, kept to repeat if the host asks again */
    Buffer request, reply;
    size_t reply_sent;
} session = {.lease = 60 * SECOND};

void link_hang_up(void) { stream.is_finished = true; }

void link_receive_raw(size_t size, void (*sink)(Words data)) {
    /* The SSH server can then go on decrypting while a chunk is written. Only a pipe takes it. */
    fcntl(STDIN_FILENO, F_SETPIPE_SZ, 1 << 20);
    stream.raw_size = size;
    stream.raw_sink = sink;
}

/* A frozen link would block a read or a write for good, so the lease covers those too. */
static void set_lease_alarm(void) { alarm((session.lease + SECOND - 1) / SECOND); }

static void send_line(const Buffer *line) {
    set_lease_alarm();
    if (!write_all(STDOUT_FILENO, line->data, line->size)) link_hang_up();
    alarm(0);
}

static bool may_open_session(Words greeting) {
    enum { FIELDS_BEFORE_OWNER = 3 };
    for (int i = 0; i < FIELDS_BEFORE_OWNER; i++) take_word(&greeting);
    return !session.owner.size || !strcmp(session.owner.data, take_text(&greeting));
}

static void open_session(Words greeting) {
    stream.handler.reset();
    session.request.size = session.reply.size = session.reply_sent = 0;
    Error error = fields_check("hello", GREETING_FIELDS, greeting);
    bool is_our_version = take_number(&greeting) == VERSION;
    if (is_our_version && error)
        put_text(&session.reply, error);
    else
        put_number(&session.reply, VERSION);
    session.fragment_size = session.reply.size;
    if (!is_our_version || error) return; /* the host reads the answer and gives up */
    session.lease = take_number(&greeting);
    session.fragment_size = take_number(&greeting);
    Words owner = take_word(&greeting);
    session.owner.size = 0;
    buffer_add(&session.owner, owner.data, owner.size);
}

static void add_to_request(Words fragment, bool is_last) {
    session.reply.size = session.reply_sent = 0;
    buffer_add(&session.request, fragment.data, fragment.size);
    if (session.request.size > LONGEST_REQUEST) link_hang_up();
    if (!is_last) return;
    stream.handler.answer((Words){session.request.data, session.request.size}, &session.reply);
    session.request.size = 0;
}

/* Acts on a new frame, and makes the next fragment of the reply its answer. */
static void accept_frame(Header header, Words payload) {
    if (header.flags & FLAG_HELLO)
        open_session(payload);
    else if (!(header.flags & FLAG_NEXT))
        add_to_request(payload, !(header.flags & FLAG_MORE));
    session.last = header;
    size_t left = session.reply.size - session.reply_sent;
    size_t size = left < session.fragment_size ? left : session.fragment_size;
    header.flags = size < left ? FLAG_MORE : 0;
    frame_encode(&session.last_answer, header,
                 (Words){session.reply.data + session.reply_sent, size});
    session.reply_sent += size;
}

static void refuse_stranger(Header header) {
    static Buffer refusal;
    header.flags = FLAG_STRANGER;
    frame_encode(&refusal, header, (Words){session.owner.data, session.owner.size});
    send_line(&refusal);
}

static void receive_line(char *line, size_t size) {
    Header header;
    Words payload;
    FrameStatus status = frame_decode(line, size, &header, &payload);
    /* An answer that is itself damaged makes the host repeat at once. */
    if (status == FRAME_DAMAGED) send_line(&(Buffer){.data = "\n#<\n", .size = 4});
    if (status != FRAME_VALID) return;

    bool is_of_session = session.last_answer.size && header.session == session.last.session;
    if (is_of_session) {
        bool is_next = header.sequence == session.last.sequence + 1;
        bool is_repeated = header.sequence == session.last.sequence;
        if (!is_next && !is_repeated) return;
        if (is_next) accept_frame(header, payload);
    } else if (header.flags & FLAG_HELLO && may_open_session(payload)) {
        accept_frame(header, payload);
    } else {
        refuse_stranger(header);
        return;
    }
    send_line(&session.last_answer);
    session.heard_at = now();
}

static void receive_frames(void) {
    Buffer *pending = &stream.pending;
    char *unscanned = buffer_reserve(pending, READ_SIZE);
    ssize_t size = read(STDIN_FILENO, unscanned, READ_SIZE);
    if (size <= 0) {
        link_hang_up();
        return;
    }
    char *line = pending->data, *end = unscanned + size;
    while (!stream.is_finished) {
        char *newline = memchr(unscanned, '\n', end - unscanned);
        if (!newline) break;
        receive_line(line, newline - line);
        line = unscanned = newline + 1;
    }
    pending->size = end - line > LONGEST_LINE ? 0 : end - line;
    if (line != pending->data) memmove(pending->data, line, pending->size);
}

/* A virtio port gives a page at a time, and a large write costs far less than many small ones. */
static void receive_raw(void) {
    static char chunk[256 << 10];
    size_t wanted = stream.raw_size < sizeof chunk ? stream.raw_size : sizeof chunk;
    size_t received = 0;
    set_lease_alarm();
    while (received < wanted && !stream.is_finished) {
        ssize_t size = read(STDIN_FILENO, chunk + received, wanted - received);
        if (size <= 0)
            link_hang_up();
        else
            received += size;
    }
    alarm(0);
    stream.raw_size -= received;
    stream.raw_sink((Words){chunk, received});
    session.heard_at = now();
}

static void on_signal(int number) {
    (void)number;
    link_hang_up();
}

static void handle_signals(void) {
    static const int endings[] = {SIGHUP, SIGINT, SIGTERM, SIGALRM};
    for (size_t i = 0; i < COUNT(endings); i++)
        sigaction(endings[i], &(struct sigaction){.sa_handler = on_signal}, NULL);
    signal(SIGPIPE, SIG_IGN);
}

static void serve_until_finished(void) {
    session.heard_at = now();
    while (!stream.is_finished) {
        int64_t left = session.heard_at + session.lease - now();
        if (session.lease && left <= 0) return;
        int timeout_ms = session.lease ? left / MILLISECOND + 1 : -1;
        clock_await_input(STDIN_FILENO);
        if (!poll_one(STDIN_FILENO, POLLIN, timeout_ms)) continue;
        if (stream.raw_size)
            receive_raw();
        else
            receive_frames();
    }
}

void link_serve(LinkHandler handler) {
    stream.handler = handler;
    frames_prepare();
    handle_signals();
    struct termios cooked;
    bool is_terminal = tcgetattr(STDIN_FILENO, &cooked) == 0;
    if (is_terminal) {
        struct termios raw = cooked;
        cfmakeraw(&raw);
        tcsetattr(STDIN_FILENO, TCSANOW, &raw);
    }
    serve_until_finished();
    if (is_terminal) tcsetattr(STDIN_FILENO, TCSANOW, &cooked);
}
