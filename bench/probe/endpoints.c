#include "endpoints.h"

#include <errno.h>
#include <net/if.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "fault_kill.h"
#include "step.h"

enum { CONNECT_TIMEOUT_MS = 100 };

static struct {
    const char *file;       /* or NULL */
    const char *new_socket; /* the socket's path, if nothing was there before the subject */
    union {
        struct sockaddr any;
        struct sockaddr_un local;
        struct sockaddr_in tcp;
    } address;
    socklen_t address_size; /* 0 if no socket is expected */
} expected;

int endpoints_begin_connecting(void) {
    int fd = socket(expected.address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if (connect(fd, &expected.address.any, expected.address_size) && errno != EINPROGRESS)
        close_fd(&fd);
    return fd;
}

int endpoints_connect(void) {
    int fd = endpoints_begin_connecting();
    int problem = ETIMEDOUT;
    if (fd >= 0 && poll_one(fd, POLLOUT, CONNECT_TIMEOUT_MS))
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &problem, &(socklen_t){sizeof problem});
    if (problem) close_fd(&fd);
    return fd;
}

bool endpoints_lack_loopback(void) {
    if (expected.address.any.sa_family != AF_INET) return false;
    struct ifreq request = {.ifr_name = "lo"};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool is_down = !ioctl(fd, SIOCGIFFLAGS, &request) && !(request.ifr_flags & IFF_UP);
    close_fd(&fd);
    return is_down;
}

/* Refuses a file that is there already, since it would pass for the subject's. */
static Error expect_file(Words *arguments) {
    const char *path = take_text(arguments);
    if (kill_came_before())
        kill_note_stale_file(path);
    else if (access(path, F_OK) == 0)
        return failure("%s is there before the subject starts; remove it in `setup`", path);
    expected.file = path;
    return NULL;
}
STEP("expect-file", expect_file, "path:text");

static void expect_path(const char *path) {
    struct sockaddr_un *address = &expected.address.local;
    address->sun_family = AF_UNIX;
    strncpy(address->sun_path, path, sizeof address->sun_path - 1);
    expected.address_size = sizeof *address;
    if (access(path, F_OK) || kill_came_before()) expected.new_socket = path;
}

static void expect_port(int port) {
    expected.address.tcp = (struct sockaddr_in){
        .sin_family = AF_INET,
        .sin_port = htons(port),
        .sin_addr = {htonl(INADDR_LOOPBACK)},
    };
    expected.address_size = sizeof expected.address.tcp;
}

/* Likewise refuses a listener that is there already. A port is a TCP port of 127.0.0.1. */
static Error expect_socket(Words *arguments) {
    const char *name = take_text(arguments);
    if (strspn(name, "0123456789") == strlen(name))
        expect_port(atoi(name));
    else
        expect_path(name);
    if (endpoints_connect() < 0) return NULL;
    return failure("something listens on %s before the subject starts; stop it", name);
}
STEP("expect-socket", expect_socket, "path_or_port:text");

bool endpoints_are_expected(void) { return expected.file || expected.address_size; }

bool endpoints_are_up(int *connection) {
    *connection = -1;
    if (expected.file && (kill_file_is_stale() || access(expected.file, F_OK))) return false;
    if (!expected.address_size) return true;
    *connection = endpoints_connect();
    return *connection >= 0;
}

void endpoints_remove(void) {
    if (kill_has_struck()) return;
    if (expected.file) unlink(expected.file);
    if (expected.new_socket) unlink(expected.new_socket);
}
