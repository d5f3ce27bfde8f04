#include "output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "beneath.h"

static glob_t find_with_any_suffix(const char *name) {
    char pattern[PATH_MAX];
    glob_t found = {0};
    snprintf(pattern, sizeof pattern, "%s*", name);
    glob(pattern, 0, NULL, &found);
    return found;
}

void output_file_remove(const char *name) {
    glob_t found = find_with_any_suffix(name);
    for (size_t i = 0; i < found.gl_pathc; i++) unlink(found.gl_pathv[i]);
    globfree(&found);
}

static const char *read_regular_file(const char *path, Message *message) {
    static char chunk[64 << 10];
    struct stat status;
    int fd = open_beneath(AT_FDCWD, path);
    if (fd < 0 && errno == ELOOP) return "left a link at {output}, which is not followed";
    bool is_regular = fd >= 0 && !fstat(fd, &status) && S_ISREG(status.st_mode);
    ssize_t size = is_regular ? 0 : -1;
    while (is_regular && !message->is_overlong && (size = read(fd, chunk, sizeof chunk)) > 0)
        message_add(message, chunk, size);
    close_fd(&fd);
    return size < 0 ? "left something at {output} that is no readable file" : NULL;
}

const char *output_file_read(const char *name, Message *message) {
    glob_t found = find_with_any_suffix(name);
    const char *problem = "wrote no file at {output}";
    /* The list is sorted, so the name itself comes before any with a suffix. */
    if (found.gl_pathc == 1 || (found.gl_pathc && !strcmp(found.gl_pathv[0], name)))
        problem = read_regular_file(found.gl_pathv[0], message);
    else if (found.gl_pathc)
        problem = "wrote several files whose names begin with {output}, and only one is the reply";
    globfree(&found);
    return problem;
}
