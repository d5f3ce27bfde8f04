/* Files from the host, given their name only when whole. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "link.h"
#include "requests.h"
#include "sha256.h"

#define DRAFT "upload"

static int upload = -1, write_error;
static Sha256 upload_hash;

void file_abandon(void) {
    if (upload >= 0 && close(upload) && !write_error) write_error = errno;
    upload = -1;
}

Error file_begin(Words *arguments, Buffer *reply) {
    (void)reply;
    file_abandon();
    write_error = 0;
    sha256_start(&upload_hash);
    unlink(DRAFT);
    upload = open(DRAFT, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, (mode_t)take_number(arguments));
    return upload < 0 ? system_failure("cannot write to the work folder") : NULL;
}

static void store(Words data) {
    if (!write_error && !write_all(upload, data.data, data.size)) write_error = errno;
}

static Error stored(void) {
    errno = write_error;
    return errno ? system_failure("cannot write to the work folder") : NULL;
}

Error file_append(Words *arguments, Buffer *reply) {
    (void)reply;
    Words data = take(arguments);
    sha256_add(&upload_hash, data.data, data.size);
    store(data);
    return stored();
}

/* On a stream that loses nothing, so many bytes follow the reply as they are. The host sends them
 * whatever it says. */
Error file_pour(Words *arguments, Buffer *reply) {
    (void)reply;
    link_divert(take_number(arguments), store);
    return stored();
}

/* Any names after the first become links to the same file. */
Error file_commit(Words *arguments, Buffer *reply) {
    (void)reply;
    const char *expected = take_text(arguments), *path = take_text(arguments);
    bool is_hashed = upload_hash.size;
    char received[65];
    sha256_finish(&upload_hash, received);
    file_abandon();
    if (write_error) return stored();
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
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = 0;
        if (mkdir(path, 0755) && errno != EEXIST)
            return system_failure("cannot make the folder %s", path);
    }
    return NULL;
}

Error file_copy(Words *arguments, Buffer *reply) {
    (void)reply;
    const char *from = take_text(arguments), *to = take_text(arguments);
    int in = open(from, O_RDONLY | O_CLOEXEC);
    int out =
        in < 0 ? -1
               : open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, (mode_t)take_number(arguments));
    ssize_t moved = -1;
    while (out >= 0 && (moved = sendfile(out, in, NULL, 1 << 24)) > 0) continue;
    Error error = moved ? system_failure("cannot write %s", to) : NULL;
    close(in);
    close(out);
    return error;
}
