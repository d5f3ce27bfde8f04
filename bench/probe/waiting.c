#include "waiting.h"

#include <poll.h>

#include "blocked.h"
#include "events.h"
#include "memory.h"
#include "streams.h"
#include "tasks.h"
#include "timing.h"
#include "tracer.h"
#include "tree.h"

/* Time that is not the subject's to answer for stretches a wait, up to this many times its limit
 * and a minute more. */
enum { MOST_STRETCH = 4, MOST_VIRTUAL_STRETCH = 100, MOST_PATIENT_STRETCH = 1000 };
/* A stop costs the subject more than the time for which we hold it, by up to about this factor. */
enum { STOP_COST = 2, MOST_STOP_COST = 30 };
#define AUDIT_EVERY (90 * MILLISECOND)

static int64_t timeout;
static bool patient;

void set_timeout(int64_t value) { timeout = value; }

Error waiting_be_patient(Words *arguments) {
    (void)arguments;
    patient = true;
    return NULL;
}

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

/* Excuses the time that a lone thread waited for a core that others held. Several threads may be
 * waiting for each other. On the instruction clock, it is a wait for the host's disk that lasts for
 * ages. */
static void audit(Audit *last) {
    int64_t time = now();
    if (time - last->time < AUDIT_EVERY) return;
    tasks_look_for_swarm();
    if (!timing_clock_is_real()) {
        if (subject_awaits_disk()) last->excused += time - last->time;
    } else if (!tasks_were_ever_several()) {
        int64_t queued = tasks_counters().queued;
        if (last->queued) last->excused += queued - last->queued;
        last->queued = queued;
    }
    last->time = time;
}

static int64_t longest_wait(int64_t limit) {
    if (patient) return MOST_PATIENT_STRETCH * limit;
    return (timing_clock_is_real() ? MOST_STRETCH : MOST_VIRTUAL_STRETCH) * limit + 60 * SECOND;
}

Wait wait_for(bool (*condition)(void), int64_t limit, int64_t tick) {
    int64_t start = now(), lost = memory_cost() + timing_stalls(), held_before = tracer_held(),
            shown = 0;
    Audit others = {.time = start};
    for (int64_t patience = 0;;) {
        int64_t spent = now() - start, held = tracer_held() - held_before;
        int64_t for_stops = patient ? MOST_STOP_COST * held : STOP_COST * held;
        if (!patient && for_stops > limit)
            for_stops = limit; /* past that, an untraced run tells sooner if it hangs */
        int64_t left =
            limit + for_stops + others.excused + (memory_cost() + timing_stalls() - lost) - spent;
        pump(patience); /* after reading the clock, so that a stalled probe still sees what came in
                           time */
        if (condition()) return MET;
        if (has_ended()) return ENDED;
        if (left <= 0)
            return !patient && MOST_STOP_COST * held > limit / 2 ? SLOWED_BY_TRACING : LATE;
        if (spent > longest_wait(limit)) return SLOWED_BY_OTHERS;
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

Wait wait_within_timeout(bool (*condition)(void), int64_t tick) {
    return wait_for(condition, timeout, tick);
}

Error waiting_verdict(Wait wait) {
    if (wait == SLOWED_BY_OTHERS)
        return failure(
            "other work on the target, or the probe's own, held the subject up; raise `timeout`");
    if (wait == SLOWED_BY_TRACING) event("slowed");
    if (wait == LATE || wait == SLOWED_BY_TRACING) {
        bool is_listening = subject_is_listening();
        put_number(event("late"), is_listening);
    }
    return wait == MET ? NULL : STOP;
}

Error require(bool (*condition)(void), int64_t tick) {
    return waiting_verdict(wait_within_timeout(condition, tick));
}
