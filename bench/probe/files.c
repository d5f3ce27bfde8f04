/* Files from the host, given their name only when whole. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "link.h"
#include "ram_window.h"
#include "requests.h"
#include "sha256.h"

#define DRAFT "upload"

static struct {
    int fd;          /* of the draft, or -1 */
    int write_error; /* the first errno */
    Sha256 hash;     /* of what came in frames or through the window */
} upload = {.fd = -1};

void file_abandon(void) {
    if (upload.fd >= 0 && close(upload.fd) && !upload.write_error) upload.write_error = errno;
    upload.fd = -1;
}

Error file_begin(Words *arguments, Buffer *reply) {
    (void)reply;
    file_abandon();
    upload.write_error = 0;
    sha256_start(&upload.hash);
    ram_window_mark(); /* the host may have been interrupted while it wrote there */
    unlink(DRAFT);
    mode_t mode = take_number(arguments);
    upload.fd = open(DRAFT, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    return upload.fd < 0 ? system_failure("cannot write to the work folder") : NULL;
}

static void store(Words data) {
    if (!upload.write_error && !write_all(upload.fd, data.data, data.size))
        upload.write_error = errno;
}

static Error storage_error(void) {
    errno = upload.write_error;
    return errno ? system_failure("cannot write to the work folder") : NULL;
}

Error file_append(Words *arguments, Buffer *reply) {
    (void)reply;
    Words data = take_word(arguments);
    sha256_add(&upload.hash, data.data, data.size);
    store(data);
    return storage_error();
}

/* The host has written so many bytes at the start of the window. */
Error file_append_window(Words *arguments, Buffer *reply) {
    (void)reply;
    Words data = ram_window_content(take_number(arguments));
    if (!data.size) return failure("the window does not hold so many bytes");
    sha256_add(&upload.hash, data.data, data.size);
    store(data);
    ram_window_mark();
    return storage_error();
}

/* Of what has been hashed so far. */
Error file_digest(Words *arguments, Buffer *reply) {
    (void)arguments;
    Sha256 so_far = upload.hash;
    char digest[SHA256_HEX_SIZE];
    sha256_finish(&so_far, digest);
    put_text(reply, digest);
    return NULL;
}

/* On a stream that loses nothing, so many bytes follow the reply as they are. The host sends them
 * whatever it says. */
Error file_append_raw(Words *arguments, Buffer *reply) {
    (void)reply;
    link_receive_raw(take_number(arguments), store);
    return storage_error();
}

/* Any names after the first become links to the same file. */
Error file_commit(Words *arguments, Buffer *reply) {
    (void)reply;
    const char *expected = take_text(arguments);
    const char *path = take_text(arguments);
    bool is_hashed = upload.hash.size;
    char received[SHA256_HEX_SIZE];
    sha256_finish(&upload.hash, received);
    file_abandon();
    if (upload.write_error) return storage_error();
    if (is_hashed && strcmp(received, expected))
        return failure("the file arrived with SHA-256 %s instead of %s", received, expected);
    if (rename(DRAFT, path)) return system_failure("cannot store %s", path);
    while (arguments->size) link(path, take_text(arguments));
    return NULL;
}

Error file_make_folder(Words *arguments, Buffer *reply) {
    (void)reply;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/", take_text(arguments));
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = 0;
        if (mkdir(path, 0755) && errno != EEXIST)
            return system_failure("cannot make the folder %s", path);
        *slash = '/';
    }
    return NULL;
}

Error file_copy(Words *arguments, Buffer *reply) {
    (void)reply;
    const char *from = take_text(arguments);
    const char *to = take_text(arguments);
    mode_t mode = take_number(arguments);
    int in = open(from, O_RDONLY | O_CLOEXEC);
    int out = in < 0 ? -1 : open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    Error error = out >= 0 && copy_content(in, out) ? NULL : system_failure("cannot write %s", to);
    close(in);
    close(out);
    return error;
}
