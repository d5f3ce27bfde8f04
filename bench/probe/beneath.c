#include "beneath.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum { TO_READ = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC };

int open_beneath(int folder, const char *path) {
    /* An absolute path is the user's own, and may well lead through a link such as /var/run. */
    if (*path == '/') return open(path, TO_READ);
    char *parts = strdup(path), *rest;
    int fd = openat(folder, ".", TO_READ);
    char *part = strtok_r(parts, "/", &rest);
    for (; part && fd >= 0; part = strtok_r(NULL, "/", &rest)) {
        int next = openat(fd, part, TO_READ);
        int problem = errno;
        close(fd);
        errno = problem;
        fd = next;
    }
    free(parts);
    return fd;
}
