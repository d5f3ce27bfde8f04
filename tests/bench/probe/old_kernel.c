/* Takes the place of open, stat and prctl in a probe. Files under /proc and /dev whose path holds
 * one of the words of $MISSING are not there, and in those whose path holds $ZEROED every size
 * reads 0. No file under /proc has a line that begins with one of the words of $HIDDEN. */
#undef open
#include <ctype.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static bool has_word_of(const char *variable, const char *text, bool at_start) {
    char words[256];
    snprintf(words, sizeof words, "%s", getenv(variable) ? getenv(variable) : "");
    for (char *rest, *word = strtok_r(words, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
        if (at_start ? !strncmp(text, word, strlen(word)) : strstr(text, word) != NULL) return true;
    return false;
}

static int altered_copy(int fd, bool zeroed) {
    static char text[1 << 20];
    size_t size = 0;
    for (ssize_t got; (got = read(fd, text + size, sizeof text - 1 - size)) > 0;) size += got;
    text[size] = 0;
    close(fd);
    for (char *unit = text; zeroed && (unit = strstr(unit + 1, " kB"));)
        for (char *digit = unit - 1; isdigit(*digit); digit--) *digit = '0';
    int copy = memfd_create("altered", MFD_CLOEXEC);
    for (char *line = text, *end; *line; line = end) {
        end = strchrnul(line, '\n');
        if (*end == '\n') end++;
        if (!has_word_of("HIDDEN", line, true) && write(copy, line, end - line) < 0) return -1;
    }
    lseek(copy, 0, SEEK_SET);
    return copy;
}

int old_open(const char *path, int flags, int mode) {
    if (has_word_of("MISSING", path, false) &&
        (!strncmp(path, "/proc/", 6) || !strncmp(path, "/dev/", 5)))
        return open("/proc/missing", flags);
    int fd = open(path, flags, mode);
    bool is_text = strstr(path, "smaps") || strstr(path, "status") || strstr(path, "vmstat");
    if (fd < 0 || strncmp(path, "/proc/", 6) || !is_text) return fd;
    return altered_copy(fd, has_word_of("ZEROED", path, false));
}

#undef stat
int stat(const char *path, void *status);
int old_stat(const char *path, void *status) {
    return stat(has_word_of("MISSING", path, false) ? "" : path, status);
}

/* With $NO_SECCOMP set, the kernel has no filters. */
#undef prctl
int prctl(int option, ...);
int old_prctl(int option, unsigned long a, unsigned long b, unsigned long c, unsigned long d) {
    enum { SET_SECCOMP = 22 };
    static const char *lacks;
    /* Remembered, since the subject's process has a new environment by the time that it asks. */
    if (!lacks) lacks = getenv("NO_SECCOMP");
    return option == SET_SECCOMP && lacks ? -1 : prctl(option, a, b, c, d);
}
