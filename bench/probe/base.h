/* What every part of the probe needs: buffers, the word lists that messages are made of, the clock
 * and errors. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define MILLISECOND INT64_C(1000000)
#define SECOND (1000 * MILLISECOND)

typedef struct {
    char *data;
    size_t size, room;
} Buffer;

/* Makes room for `size` more bytes and a NUL, and returns where they go. */
char *buffer_reserve(Buffer *buffer, size_t size);
void buffer_add(Buffer *buffer, const void *data, size_t size);

/* A word is a 32-bit little-endian length, that many bytes, and a NUL so that text is usable in
 * place. */
typedef struct {
    const char *data;
    size_t size;
} Words;

void put_bytes(Buffer *buffer, const void *data, size_t size);
void put_text(Buffer *buffer, const char *text);
void put_number(Buffer *buffer, int64_t number);
/* Whether the list begins with a whole word. */
bool has_word(Words words);
/* Past the end, every word is empty. A word may itself be a list. fields.h checks a message before
 * it is taken. */
Words take(Words *words);
const char *take_text(Words *words);
int64_t take_number(Words *words);

/* NULL for success, or else a message that lasts until the next failure. */
typedef const char *Error;
Error failure(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* As `failure`, followed by the text for errno. */
Error system_failure(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Nanoseconds on a clock that setting the date does not move. */
int64_t now(void);
bool write_all(int fd, const void *data, size_t size);
/* Replaces the buffer's content by the file's, NUL-terminated. */
bool read_file(Buffer *into, const char *format, ...) __attribute__((format(printf, 2, 3)));
bool write_file(const char *path, const char *text);
/* Whether an absolute path lies below the current directory. */
bool is_in_own_folder(const char *path);
/* The sum of the numbers after `key` at the start of a line of `text`, or -1 if there is no such
 * line. */
int64_t sum_field(const char *text, const char *key);
