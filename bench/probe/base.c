#include "base.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

char *buffer_reserve(Buffer *buffer, size_t size) {
    size_t needed = buffer->size + size + 1;
    if (needed > buffer->room) {
        buffer->room = needed + needed / 2;
        buffer->data = realloc(buffer->data, buffer->room);
        if (!buffer->data) _exit(70); /* the host sees the probe vanish, which is a bench error */
    }
    return buffer->data + buffer->size;
}

void buffer_add(Buffer *buffer, const void *data, size_t size) {
    char *end = buffer_reserve(buffer, size);
    if (size) memcpy(end, data, size);
    end[size] = 0;
    buffer->size += size;
}

void put_bytes(Buffer *buffer, const void *data, size_t size) {
    uint32_t length = size; /* every supported architecture is little-endian */
    buffer_add(buffer, &length, sizeof length);
    buffer_add(buffer, data, size);
    buffer_add(buffer, "", 1);
}

void put_text(Buffer *buffer, const char *text) { put_bytes(buffer, text, strlen(text)); }

void put_number(Buffer *buffer, int64_t number) {
    char text[24];
    snprintf(text, sizeof text, "%lld", (long long)number);
    put_text(buffer, text);
}

bool has_word(Words words) {
    uint32_t length;
    if (words.size < 5) return false;
    memcpy(&length, words.data, sizeof length);
    return length <= words.size - 5 && !words.data[4 + length];
}

Words take(Words *words) {
    if (!has_word(*words)) {
        words->size = 0;
        return (Words){"", 0};
    }
    uint32_t length;
    memcpy(&length, words->data, sizeof length);
    Words word = {words->data + 4, length};
    words->data += length + 5;
    words->size -= length + 5;
    return word;
}

const char *take_text(Words *words) { return take(words).data; }

int64_t take_number(Words *words) { return strtoll(take_text(words), NULL, 10); }

static char message[1024];

Error failure(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    return message;
}

Error system_failure(const char *format, ...) {
    const char *cause = strerror(errno);
    char what[768];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    return failure("%s: %s", what, cause);
}

int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

bool write_all(int fd, const void *data, size_t size) {
    for (const char *next = data; size;) {
        ssize_t written = write(fd, next, size);
        if (written <= 0) return false;
        next += written;
        size -= written;
    }
    return true;
}

bool read_file(Buffer *into, const char *format, ...) {
    enum { CHUNK = 8192, LARGEST = 64 << 20 };
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);

    into->size = 0;
    *buffer_reserve(into, 0) = 0;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) return false;
    ssize_t got;
    while ((got = read(fd, buffer_reserve(into, CHUNK), CHUNK)) > 0 && into->size < LARGEST)
        into->size += got;
    into->data[into->size] = 0;
    close(fd);
    return got == 0;
}

bool write_file(const char *path, const char *text) {
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0) return false;
    bool written = write_all(fd, text, strlen(text));
    close(fd);
    return written;
}

bool is_in_own_folder(const char *path) {
    char here[PATH_MAX];
    size_t size = getcwd(here, sizeof here) ? strlen(here) : 0;
    return size && !strncmp(path, here, size) && path[size] == '/';
}

int64_t sum_field(const char *text, const char *key) {
    int64_t sum = -1;
    for (const char *at = text; (at = strstr(at, key)); at++)
        if (at == text || at[-1] == '\n')
            sum = (sum < 0 ? 0 : sum) + strtoll(at + strlen(key), NULL, 10);
    return sum;
}
