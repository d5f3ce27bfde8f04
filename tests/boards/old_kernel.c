/* Takes the place of open in a probe. Files under /proc whose path holds $MISSING are not there, and in those whose
 * path holds $ZEROED every size reads 0. */
#undef open
#include <ctype.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static int zeroed_copy(int fd) {
    static char text[1 << 20];
    size_t size = 0;
    for (ssize_t got; (got = read(fd, text + size, sizeof text - 1 - size)) > 0;) size += got;
    text[size] = 0;
    close(fd);
    for (char *unit = text; (unit = strstr(unit + 1, " kB"));)
        for (char *digit = unit - 1; isdigit(*digit); digit--) *digit = '0';
    int copy = memfd_create("zeroed", MFD_CLOEXEC);
    return pwrite(copy, text, size, 0) < 0 ? -1 : copy;
}

int old_open(const char *path, int flags, int mode) {
    if (strncmp(path, "/proc/", 6) || !isdigit(path[6])) return open(path, flags, mode);
    int fd = open(strstr(path, getenv("MISSING")) ? "/proc/missing" : path, flags);
    return fd >= 0 && strstr(path, getenv("ZEROED")) ? zeroed_copy(fd) : fd;
}
