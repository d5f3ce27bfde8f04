#include "events.h"

#include <fcntl.h>
#include <unistd.h>

enum { LARGEST_BATCH = 48 << 10 }; /* bytes */

const char STOP[] = "";

static struct {
    int fd;
    Buffer current; /* the event that is being built */
    Buffer queued;  /* whole events that are not yet sent */
    int64_t flushed_at;
} events;

void events_open(int fd) {
    events.fd = fd;
    events.flushed_at = now();
}

void events_close(void) { close(events.fd); }

static void close_event(void) {
    if (events.current.size) put_bytes(&events.queued, events.current.data, events.current.size);
    events.current.size = 0;
}

Buffer *event(const char *name) {
    close_event();
    put_text(&events.current, name);
    return &events.current;
}

Error unable(Error why) {
    put_text(event("unable"), why);
    return STOP;
}

/* Batched, because each flush wakes the probe and the link, which then compete with the subject for
 * the CPU. */
void events_flush(bool even_if_recent) {
    close_event();
    bool is_due = even_if_recent || now() - events.flushed_at >= SECOND;
    if (!is_due && events.queued.size < LARGEST_BATCH) return;
    if (!write_all(events.fd, events.queued.data, events.queued.size)) _exit(1);
    events.queued.size = 0;
    events.flushed_at = now();
}

size_t events_offer(void) {
    Buffer *queued = &events.queued;
    if (now() - events.flushed_at < SECOND) return queued->size;
    close_event();
    fcntl(events.fd, F_SETFL, O_NONBLOCK);
    size_t sent = larger(write(events.fd, queued->data, queued->size), 0);
    fcntl(events.fd, F_SETFL, 0);
    queued->size -= sent;
    if (sent) memmove(queued->data, queued->data + sent, queued->size);
    events.flushed_at = now();
    return queued->size;
}
