#include "device_mapper.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

struct dm_ioctl mapper_header(const char *name) {
    struct dm_ioctl header = {
        .version = {4, 0, 0},
        .data_size = sizeof header,
        .data_start = sizeof header,
    };
    snprintf(header.name, sizeof header.name, "%s", name);
    return header;
}

bool mapper_ask(int command, struct dm_ioctl *request) {
    int control = open(MAPPER_CONTROL, O_RDWR | O_CLOEXEC);
    if (control < 0) return false;
    bool is_done = ioctl(control, command, request) == 0;
    int error = errno;
    close(control);
    errno = error;
    return is_done;
}
