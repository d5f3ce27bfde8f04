#include "link.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "fields.h"
#include "messages.h"

enum { VERSION = 2, ESCAPE = 0x7d, FLIP = 0x40 };
enum { HELLO = 1, MORE = 2, NEXT = 4, STRANGER = 8 };
enum { LONGEST_LINE = 4 << 20, LONGEST_REQUEST = 256 << 20, READ_SIZE = 64 << 10 };

typedef struct __attribute__((packed)) {
    uint32_t session, sequence;
    uint8_t flags;
} Header;

static LinkHandler handler;
static volatile sig_atomic_t finished;
static Header last;       /* of the newest frame accepted */
static Buffer last_frame; /* our answer to it, kept to repeat if the host asks again */
static Buffer request, reply;
static Buffer owner; /* of the session; while its lease runs, no other host may open one */
static size_t reply_sent, fragment_size;
static int64_t lease = 60 * SECOND, heard;

static uint32_t crc_table[4][256];

static void make_crc_table(void) {
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (int bit = 0; bit < 32; bit++) {
            crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
            if (bit % 8 == 7) crc_table[bit / 8][byte] = crc;
        }
    }
}

static uint32_t crc32(const char *data, size_t size) {
    uint32_t crc = ~0u, word;
    for (; size >= 4; data += 4, size -= 4) {
        memcpy(&word, data, 4);
        crc ^= word;
        crc = crc_table[3][crc & 255] ^ crc_table[2][crc >> 8 & 255] ^
              crc_table[1][crc >> 16 & 255] ^ crc_table[0][crc >> 24];
    }
    while (size--) crc = crc >> 8 ^ crc_table[0][(crc ^ *data++) & 255];
    return ~crc;
}

static void encode(Buffer *frame, Header header, const char *payload, size_t size) {
    static Buffer body;
    body.size = frame->size = 0;
    buffer_add(&body, &header, sizeof header);
    buffer_add(&body, payload, size);
    uint32_t crc = crc32(body.data, body.size);
    buffer_add(&body, &crc, sizeof crc);

    buffer_add(frame, "\n#<", 3);
    char *out = buffer_reserve(frame, 2 * body.size + 1);
    for (size_t i = 0; i < body.size; i++) {
        uint8_t byte = body.data[i];
        if (byte < 0x20 || byte == ESCAPE || byte == 0x7f || byte == 0xff) {
            *out++ = ESCAPE;
            byte ^= FLIP;
        }
        *out++ = byte;
    }
    *out++ = '\n';
    frame->size = out - frame->data;
}

static size_t unescape(char *data, size_t size) {
    char *out = data, *end = data + size;
    for (char *in = data; in < end;) {
        char byte = *in++;
        *out++ = byte == ESCAPE && in < end ? *in++ ^ FLIP : byte;
    }
    return out - data;
}

/* A frozen link would block the write for good, so the lease covers it too. */
static void send(const Buffer *frame) {
    alarm((lease + SECOND - 1) / SECOND);
    if (!write_all(STDOUT_FILENO, frame->data, frame->size)) finished = true;
    alarm(0);
}

static bool is_welcome(Words terms) {
    for (int skipped = 0; skipped < 3; skipped++) take(&terms);
    return !owner.size || !strcmp(owner.data, take_text(&terms));
}

static void greet(Words terms) {
    handler.reset();
    request.size = reply.size = reply_sent = 0;
    Error error = fields_check("hello", GREETING_FIELDS, terms);
    bool is_ours = take_number(&terms) == VERSION;
    if (is_ours && error)
        put_text(&reply, error);
    else
        put_number(&reply, VERSION);
    fragment_size = reply.size;
    if (!is_ours || error) return; /* the host reads the answer and gives up */
    lease = take_number(&terms);
    fragment_size = take_number(&terms);
    Words name = take(&terms);
    owner.size = 0;
    buffer_add(&owner, name.data, name.size);
}

static void accept_frame(Header header, Words payload) {
    if (header.flags & HELLO) {
        greet(payload);
    } else if (!(header.flags & NEXT)) {
        reply.size = reply_sent = 0;
        buffer_add(&request, payload.data, payload.size);
        if (request.size > LONGEST_REQUEST) finished = true;
        if (!(header.flags & MORE)) {
            handler.answer((Words){request.data, request.size}, &reply);
            request.size = 0;
        }
    }
    last = header;
    size_t left = reply.size - reply_sent, size = left < fragment_size ? left : fragment_size;
    header.flags = size < left ? MORE : 0;
    encode(&last_frame, header, reply.data + reply_sent, size);
    reply_sent += size;
}

static void receive_line(char *line, size_t size) {
    if (size && line[size - 1] == '\r') size--;
    if (size < 2 || memcmp(line, "#>", 2)) return;
    size = unescape(line += 2, size - 2);
    Header header;
    uint32_t crc;
    if (size < sizeof header + sizeof crc) return;
    size -= sizeof crc;
    memcpy(&crc, line + size, sizeof crc);
    memcpy(&header, line, sizeof header);
    if (crc != crc32(line, size)) {
        send(&(Buffer){"\n#<\n", 4,
                       0}); /* an answer that is itself damaged, so the host repeats at once */
        return;
    }

    Words payload = {line + sizeof header, size - sizeof header};
    bool known = last_frame.size && header.session == last.session;
    if (known ? header.sequence == last.sequence + 1
              : header.flags & HELLO && is_welcome(payload)) {
        accept_frame(header, payload);
    } else if (!known) {
        static Buffer refusal;
        header.flags = STRANGER;
        encode(&refusal, header, owner.data, owner.size);
        send(&refusal);
        return;
    } else if (header.sequence != last.sequence) {
        return;
    }
    send(&last_frame);
    heard = now();
}

static void receive(Buffer *pending) {
    char *scan = buffer_reserve(pending, READ_SIZE), *line = pending->data;
    ssize_t got = read(STDIN_FILENO, scan, READ_SIZE);
    if (got <= 0) {
        finished = true;
        return;
    }
    char *end = scan + got;
    for (; !finished && (scan = memchr(scan, '\n', end - scan)); line = ++scan)
        receive_line(line, scan - line);
    pending->size = end - line > LONGEST_LINE ? 0 : end - line;
    if (line != pending->data) memmove(pending->data, line, pending->size);
}

static size_t diverted;
static void (*diverted_to)(Words data);

void link_divert(size_t size, void (*sink)(Words data)) { diverted = size, diverted_to = sink; }

/* A virtio port gives a page at a time, and a large write costs far less than many small ones. */
static void receive_diverted(void) {
    static char chunk[256 << 10];
    size_t size = 0, wanted = diverted < sizeof chunk ? diverted : sizeof chunk;
    alarm((lease + SECOND - 1) / SECOND);
    while (size < wanted && !finished) {
        ssize_t got = read(STDIN_FILENO, chunk + size, wanted - size);
        if (got <= 0)
            finished = true;
        else
            size += got;
    }
    alarm(0);
    diverted -= size;
    diverted_to((Words){chunk, size});
    heard = now();
}

static void on_signal(int number) {
    (void)number;
    finished = true;
}

void link_hang_up(void) { finished = true; }

void link_serve(LinkHandler given) {
    handler = given;
    make_crc_table();
    static const int endings[] = {SIGHUP, SIGINT, SIGTERM, SIGALRM};
    for (size_t i = 0; i < COUNT(endings); i++)
        sigaction(endings[i], &(struct sigaction){.sa_handler = on_signal}, NULL);
    signal(SIGPIPE, SIG_IGN);

    struct termios cooked, raw;
    bool terminal = tcgetattr(STDIN_FILENO, &cooked) == 0;
    if (terminal) {
        raw = cooked;
        cfmakeraw(&raw);
        tcsetattr(STDIN_FILENO, TCSANOW, &raw);
    }
    Buffer pending = {0};
    for (heard = now(); !finished;) {
        int64_t left = heard + lease - now();
        if (lease && left <= 0) break;
        struct pollfd input = {STDIN_FILENO, POLLIN, 0};
        if (poll(&input, 1, lease ? left / MILLISECOND + 1 : -1) <= 0) continue;
        if (diverted)
            receive_diverted();
        else
            receive(&pending);
    }
    if (terminal) tcsetattr(STDIN_FILENO, TCSANOW, &cooked);
}
