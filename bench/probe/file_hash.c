#include "file_hash.h"

#include <fcntl.h>
#include <unistd.h>

#include "sha256.h"

bool file_has_hash(const char *path, const char *expected) {
    static char chunk[64 << 10];
    char actual[SHA256_HEX_SIZE];
    Sha256 hash;
    sha256_start(&hash);
    int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    ssize_t size;
    while ((size = read(fd, chunk, sizeof chunk)) > 0) sha256_add(&hash, chunk, size);
    close(fd);
    sha256_finish(&hash, actual);
    return size == 0 && !strcmp(actual, expected);
}
