#include "waiting.h"

#include <poll.h>

#include "events.h"
#include "memory.h"
#include "streams.h"
#include "tasks.h"
#include "timing.h"
#include "tree.h"

/* Time that is not the subject's to answer for stretches a wait, up to this many times its limit and a minute more. */
enum { MOST_STRETCH = 4, MOST_VIRTUAL_STRETCH = 100 };
#define AUDIT_EVERY (90 * MILLISECOND)

static int64_t timeout;

void set_timeout(int64_t value) { timeout = value; }

static bool has_ended(void) { return tree_is_gone() || tree_has_failed(); }

void pump(int64_t patience) {
    struct pollfd fds[1 + STREAM_FDS] = {{tree_fd(), POLLIN, 0}};
    streams_prepare(fds + 1);
    int64_t due = now() + patience;
    ppoll(fds, COUNT(fds), &(struct timespec){patience / SECOND, patience % SECOND}, NULL);
    if (patience <= SECOND) timing_overslept(now() - due); /* the kernel rounds longer sleeps up */
    streams_service(fds + 1);
    if (fds[0].revents) tree_service();
    if (has_ended()) streams_drain();
    memory_tick();
}

/* The host has a deadline of its own, and cannot tell from its clock how long ours has run. */
static void show_life(void) {
    event("beat");
    events_flush(true);
}

typedef struct {
    int64_t time, queued, excused;
} Audit;

/* Excuses the time that a lone thread waited for a core that others held. Several threads may be waiting for each
 * other. On the instruction clock, it is a wait for the host's disk that lasts for ages. */
static void audit(Audit *last) {
    int64_t time = now();
    if (time - last->time < AUDIT_EVERY) return;
    if (!timing_clock_is_real()) {
        if (tasks_await_disk()) last->excused += time - last->time;
    } else if (!tasks_were_ever_several()) {
        int64_t queued = tasks_counters().queued;
        if (last->queued) last->excused += queued - last->queued;
        last->queued = queued;
    }
    last->time = time;
}

Wait wait_for(bool (*condition)(void), int64_t limit, int64_t tick) {
    int64_t start = now(), lost = memory_cost() + timing_stalls(), shown = 0;
    int64_t longest = (timing_clock_is_real() ? MOST_STRETCH : MOST_VIRTUAL_STRETCH) * limit + 60 * SECOND;
    Audit others = {.time = start};
    for (int64_t patience = 0;;) {
        int64_t spent = now() - start, left = limit + others.excused + (memory_cost() + timing_stalls() - lost) - spent;
        pump(patience); /* after reading the clock, so that a stalled probe still sees what came in time */
        if (condition()) return MET;
        if (has_ended()) return ENDED;
        if (left <= 0) return LATE;
        if (spent > longest) return SLOWED;
        if (spent - shown > 2 * SECOND) shown = spent, show_life();
        audit(&others);
        patience = left < tick ? left : tick;
    }
}

bool idle_until(int64_t time) {
    int64_t beat = (timing_clock_is_real() ? 30 : 600) * SECOND;
    for (int64_t left, shown = now(); !has_ended() && (left = time - now()) > 0;) {
        pump(left < beat ? left : beat);
        if (now() - shown >= beat) shown = now(), show_life();
    }
    return !has_ended();
}

Error require(bool (*condition)(void), int64_t tick) {
    Wait wait = wait_for(condition, timeout, tick);
    if (wait == SLOWED) return failure("other work on the target, or the probe's own, held the subject up; raise `timeout`");
    if (wait == LATE) event("late");
    return wait == MET ? NULL : STOP;
}
