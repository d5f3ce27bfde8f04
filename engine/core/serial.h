/* The serial front end: a terminal device that carries AT commands. */
#pragma once

#include <poll.h>
#include <termios.h>

#include "at.h"

typedef struct {
    int descriptor; /* -1 once the line has hung up */
    At at;
    uint8_t input[256];
    size_t received, taken, sent;
} Serial;

Error serial_open(Serial *serial, const char *path, speed_t speed);

struct pollfd serial_watch(const Serial *serial);

/* True while bytes that were read earlier can be served without waiting. */
bool serial_has_work(const Serial *serial);
void serial_step(Serial *serial, short events);
