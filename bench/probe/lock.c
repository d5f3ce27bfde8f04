/* The board's lock is a name in the abstract socket namespace. It is no file, so it needs no
 * writable folder and holds between users, and the kernel frees it when the probe ends, however
 * that happens. */
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "requests.h"

/* Replies 1 if the name is ours from now on, and 0 if it is another's. */
Error lock_hold(Words *arguments, Buffer *reply) {
    Words name = take_word(arguments);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (name.size >= sizeof address.sun_path) return failure("the name of the lock is too long");
    memcpy(address.sun_path + 1, name.data, name.size);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0) return system_failure("cannot lock the board");
    socklen_t size = offsetof(struct sockaddr_un, sun_path) + 1 + name.size;
    bool held = bind(fd, (struct sockaddr *)&address, size) == 0;
    Error error = held || errno == EADDRINUSE ? NULL : system_failure("cannot lock the board");
    if (!held) close(fd);
    put_number(reply, held);
    return error;
}

/* Tells a probe that the same host left behind on a dead link to clean up now, and not when its
 * lease expires. */
Error lock_dismiss(Words *arguments, Buffer *reply) {
    (void)reply;
    static Buffer name;
    pid_t probe = take_number(arguments);
    if (read_file(&name, "/proc/%d/comm", probe) && !strcmp(name.data, "hilbench-probe\n"))
        kill(probe, SIGTERM);
    return NULL;
}
