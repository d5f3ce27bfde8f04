#include "endpoints.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <termios.h>
#include <unistd.h>

static const char *file, *new_socket;
static union {
    struct sockaddr any;
    struct sockaddr_un local;
    struct sockaddr_in tcp;
} address;
static socklen_t address_size;

Error raw_pty_open(int *ours, int *theirs) {
    struct termios mode;
    *ours = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK);
    if (*ours < 0 || unlockpt(*ours) ||
        (*theirs = open(ptsname(*ours), O_RDWR | O_NOCTTY | O_CLOEXEC)) < 0 ||
        tcgetattr(*theirs, &mode))
        return system_failure("cannot make a pseudo-terminal");
    cfmakeraw(&mode);
    return tcsetattr(*theirs, TCSANOW, &mode) ? system_failure("cannot set up a pseudo-terminal")
                                              : NULL;
}

Error serial_open(const char *link, int *ours, int *theirs) {
    Error error = raw_pty_open(ours, theirs);
    unlink(link);
    return error || symlink(ptsname(*ours), link) == 0 ? error
                                                       : system_failure("cannot make %s", link);
}

static int try_connecting(void) {
    int fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0),
        problem = 0;
    if (connect(fd, &address.any, address_size)) problem = errno;
    if (problem == EINPROGRESS && poll(&(struct pollfd){fd, POLLOUT, 0}, 1, 100) > 0)
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &problem, &(socklen_t){sizeof problem});
    if (problem) {
        close(fd);
        return -1;
    }
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return fd;
}

Error endpoints_expect_file(Words *arguments) {
    const char *path = take_text(arguments);
    if (access(path, F_OK) == 0)
        return failure("%s is there before the subject starts; remove it in `setup`", path);
    file = path;
    return NULL;
}

Error endpoints_expect_socket(Words *arguments) {
    const char *name = take_text(arguments);
    if (name[strspn(name, "0123456789")]) {
        address.local.sun_family = AF_UNIX;
        strncpy(address.local.sun_path, name, sizeof address.local.sun_path - 1);
        address_size = sizeof address.local;
        if (access(name, F_OK)) new_socket = name;
    } else {
        address.tcp =
            (struct sockaddr_in){AF_INET, htons(atoi(name)), {htonl(INADDR_LOOPBACK)}, {0}};
        address_size = sizeof address.tcp;
    }
    return try_connecting() < 0
               ? NULL
               : failure("something listens on %s before the subject starts; stop it", name);
}

bool endpoints_are_expected(void) { return file || address_size; }

bool endpoints_are_up(int *connection) {
    *connection = -1;
    if (file && access(file, F_OK)) return false;
    return !address_size || (*connection = try_connecting()) >= 0;
}

int endpoints_keep(int connection) {
    setsockopt(connection, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
    return connection;
}

void endpoints_remove(void) {
    if (file) unlink(file);
    if (new_socket) unlink(new_socket);
}
