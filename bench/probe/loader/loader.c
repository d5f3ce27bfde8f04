/* Fetches the probe over standard input and becomes it. It is itself typed into a shell, so every
 * byte counts.
 *
 *   loader SIZE CRC CACHED_NAME FILE_NAME FOLDER...
 *
 * The numbers are in hex. With no argument, it exits with 0. It answers each line with the number
 * of bytes that it holds. docs/probe.md has the format. */
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

/* Not -Os, for which the compiler would spend a minute on another C library. */
#pragma clang attribute push(__attribute__((minsize)), apply_to = function)

enum { LARGEST = 1 << 20, PATIENCE_MS = 30000 };
enum { MARK = 2, HEADER = 9, CHECKSUM = 4 }; /* the sizes of a frame's parts */
enum { ESCAPE = 0x7d, FLIP = 0x40, CTRL_C = 3 };
enum { ARG_SIZE = 1, ARG_CRC, ARG_CACHED_NAME, ARG_FILE_NAME, ARG_FIRST_FOLDER };
enum { EXIT_NO_SPACE = 28, EXIT_SWEPT_AWAY = 127 };

static uint8_t probe[LARGEST], frame[LARGEST];
static uint32_t held; /* bytes of the probe */

static uint32_t crc32(const uint8_t *data, uint32_t size) {
    uint32_t crc = ~0u;
    while (size--) {
        crc ^= *data++;
        for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
    }
    return ~crc;
}

static uint32_t from_hex(const char *text) {
    uint32_t number = 0;
    for (; *text; text++) number = number << 4 | (*text <= '9' ? *text - '0' : *text - 'a' + 10);
    return number;
}

static uint32_t from_bytes(const uint8_t *at) {
    return at[0] | at[1] << 8 | at[2] << 16 | (uint32_t)at[3] << 24;
}

static char *join(const char *folder, const char *name) {
    static char path[2 * PATH_MAX];
    char *end = path;
    while (*folder) *end++ = *folder++;
    while ((*end++ = *name++)) continue;
    return path;
}

static void report(void) {
    static char line[] = "\n#=00000000;\n";
    for (int digit = 0; digit < 8; digit++)
        line[10 - digit] = "0123456789abcdef"[held >> 4 * digit & 15];
    write(STDOUT_FILENO, line, sizeof line - 1);
}

/* The session field of a frame is the offset of its payload. */
static void take_frame(uint32_t size) {
    const uint8_t *body = frame + MARK;
    if (size < MARK + HEADER + CHECKSUM) return;
    size -= MARK + CHECKSUM;
    if (crc32(body, size) != from_bytes(body + size)) return;
    uint8_t flags = body[HEADER - 1];
    if (from_bytes(body) != held || flags) return;
    for (uint32_t at = HEADER; at < size && held < LARGEST; at++) probe[held++] = body[at];
}

static void receive(uint32_t wanted, int through_terminal) {
    static uint8_t input[64 << 10];
    uint32_t size = 0;
    uint8_t flip = 0;
    while (held < wanted && poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, PATIENCE_MS) > 0) {
        ssize_t got = read(STDIN_FILENO, input, sizeof input);
        if (got <= 0) return;
        for (const uint8_t *byte = input; byte < input + got; byte++) {
            if (*byte == CTRL_C && through_terminal) return;
            if (*byte == '\n' && size) {
                take_frame(size);
                report();
                size = 0;
            } else if (*byte != '\n' && *byte != '\r' && *byte != ESCAPE && size < LARGEST) {
                frame[size++] = *byte ^ flip;
            }
            flip = *byte == ESCAPE ? FLIP : 0;
        }
    }
}

/* A CRC finds damage but not forgery, so the file must be our own. */
static void recall(const char *path, uint32_t size, uint32_t crc) {
    int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) || status.st_uid != geteuid()) return;
    if (read(fd, probe, size) == (ssize_t)size && crc32(probe, size) == crc) held = size;
}

int main(int count, char **arguments) {
    if (count <= ARG_FIRST_FOLDER) return 0;
    unlink(arguments[0]);
    uint32_t size = from_hex(arguments[ARG_SIZE]);
    uint32_t crc = from_hex(arguments[ARG_CRC]);
    for (int i = ARG_FIRST_FOLDER; i < count && !held; i++)
        recall(join(arguments[i], arguments[ARG_CACHED_NAME]), size, crc);

    static struct termios cooked, raw;
    int terminal =
        ioctl(STDIN_FILENO, TCGETS, &cooked) == 0 && ioctl(STDIN_FILENO, TCGETS, &raw) == 0;
    raw.c_iflag = raw.c_lflag = raw.c_cc[VTIME] = 0;
    raw.c_cc[VMIN] = 1;
    if (terminal) ioctl(STDIN_FILENO, TCSETS, &raw);
    report();
    receive(size, terminal);
    if (terminal) ioctl(STDIN_FILENO, TCSETS, &cooked);
    if (held != size || crc32(probe, size) != crc) return 1;

    for (int i = ARG_FIRST_FOLDER; i < count; i++) {
        char *path = join(arguments[i], arguments[ARG_FILE_NAME]);
        int fd = open(path, O_WRONLY | O_CREAT | O_EXCL, 0700);
        if (fd < 0) continue;
        ssize_t written = write(fd, probe, size);
        if (close(fd) == 0 && written == (ssize_t)size)
            execv(path, (char *[]){"hilbench-probe", path, NULL});
        if (unlink(path)) return EXIT_SWEPT_AWAY; /* another probe took it for a leftover */
    }
    return EXIT_NO_SPACE;
}

#pragma clang attribute pop
