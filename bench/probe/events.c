#include "events.h"

#include <unistd.h>

const char STOP[] = "";

static int output;
static Buffer current, queued;
static int64_t flushed;

void events_open(int fd) {
    output = fd;
    flushed = now();
}

void events_close(void) { close(output); }

static void close_event(void) {
    if (current.size) put_bytes(&queued, current.data, current.size);
    current.size = 0;
}

Buffer *event(const char *name) {
    close_event();
    put_text(&current, name);
    return &current;
}

Error unable(Error why) {
    put_text(event("unable"), why);
    return STOP;
}

/* Batched, because each flush wakes the probe and the link, which then compete with the subject for
 * the CPU. */
void events_flush(bool even_if_recent) {
    close_event();
    if (!even_if_recent && now() - flushed < SECOND && queued.size < 48 << 10) return;
    if (!write_all(output, queued.data, queued.size)) _exit(1);
    queued.size = 0;
    flushed = now();
}
