/* Requests and replies on a serial line, which a pseudo-terminal plays. */
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "raw_pty.h"
#include "route.h"
#include "step.h"
#include "streams.h"

static struct {
    int subjects_end; /* we hold it open too, to see what waits there */
} line;

static int unread_bytes(void) {
    int unread = 0;
    ioctl(line.subjects_end, FIONREAD, &unread);
    return unread;
}

static bool is_character_device(const struct stat *file) { return S_ISCHR(file->st_mode); }

static const Route serial_route = {
    .reply_stream = CHANNEL,
    .may_be_channel = is_character_device,
    .unread_bytes = unread_bytes,
};

/* Makes the line, and a symbolic link to it for the subject to open. */
static Error use_serial(Words *arguments) {
    const char *link = take_text(arguments);
    int our_end;
    unlink(link);
    Error error = raw_pty_open(&our_end, &line.subjects_end);
    if (error) return error;
    streams_use_route(&serial_route);
    streams_use_channel(our_end);
    return symlink(ptsname(our_end), link) ? system_failure("cannot make %s", link) : NULL;
}
STEP("use-serial", use_serial, "link:text");
