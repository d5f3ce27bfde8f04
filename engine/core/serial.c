#include "serial.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

Error serial_open(Serial *serial, const char *path, speed_t speed) {
    serial->descriptor = open(path, O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    struct termios settings;
    if (tcgetattr(serial->descriptor, &settings)) return E_SERIAL;
    /* Raw 8N1 with no flow control:
     * ISTRIP or parity would eat the top bit of UTF-8, and a stray XOFF the replies. */
    cfmakeraw(&settings);
    settings.c_iflag = IUTF8;
    settings.c_cflag = (settings.c_cflag & ~(CSTOPB | CRTSCTS)) | CLOCAL | CREAD;
    bool failed = cfsetspeed(&settings, speed) || tcsetattr(serial->descriptor, TCSANOW, &settings);
    return failed ? E_SERIAL : OK;
}

struct pollfd serial_watch(const Serial *serial) {
    return (struct pollfd){.fd = serial->descriptor,
                           .events = serial->at.pending ? POLLOUT : POLLIN};
}

bool serial_has_work(const Serial *serial) {
    return serial->descriptor >= 0 && !serial->at.pending && serial->taken < serial->received;
}

static bool may_go_on(ssize_t result) {
    return result > 0 || (result < 0 && (errno == EAGAIN || errno == EINTR));
}

static bool send_some(Serial *serial) {
    At *at = &serial->at;
    ssize_t sent = write(serial->descriptor, at->output + serial->sent, at->pending - serial->sent);
    if (sent > 0 && (serial->sent += (size_t)sent) == at->pending) serial->sent = at->pending = 0;
    return may_go_on(sent);
}

static bool receive_some(Serial *serial) {
    ssize_t got = read(serial->descriptor, serial->input, sizeof serial->input);
    serial->taken = 0;
    serial->received = got > 0 ? (size_t)got : 0;
    return may_go_on(got);
}

void serial_step(Serial *serial, short events) {
    if (events && !serial_has_work(serial)) {
        bool alive =
            !(events & POLLHUP) && (serial->at.pending ? send_some(serial) : receive_some(serial));
        if (!alive) {
            close(serial->descriptor);
            serial->descriptor = -1;
        }
    }
    while (serial_has_work(serial)) at_receive(&serial->at, serial->input[serial->taken++]);
}
