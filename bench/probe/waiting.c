#include "waiting.h"

#include <poll.h>

#include "blocked.h"
#include "core_file.h"
#include "events.h"
#include "hang.h"
#include "memory.h"
#include "profile.h"
#include "step.h"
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
/* No band is so wide that a shorter share of the timeout could reach it. */
enum { LONG_WAIT_ONE_IN = 8 };
#define EXCUSE_EVERY (90 * MILLISECOND)
#define HEARTBEAT_EVERY (2 * SECOND)
#define IDLE_HEARTBEAT_EVERY (30 * SECOND)
#define VIRTUAL_IDLE_HEARTBEAT_EVERY (600 * SECOND)
#define SIMULATED_BUSY_HEARTBEAT_EVERY (10 * SECOND)
#define LONGEST_SETTLING (250 * MILLISECOND)

static struct {
    int64_t timeout;
    int64_t overtime_percent; /* of the timeout, on a simulated board */
    bool is_patient;
} waiting;

void waiting_set_timeout(int64_t timeout) { waiting.timeout = timeout; }

/* For a subject that is known to meet its deadlines untraced: its stops may stretch them all but
 * without limit. */
static Error be_patient(Words *arguments) {
    (void)arguments;
    waiting.is_patient = true;
    return NULL;
}
STEP("be-patient", be_patient, "");

/* A simulated time is in doubt, so the host says whether the subject was late. We wait on past the
 * timeout, and report each wait that comes anywhere near it. */
static Error allow_overtime(Words *arguments) {
    waiting.overtime_percent = take_number(arguments);
    return NULL;
}
STEP("allow-overtime", allow_overtime, "percent:number");

static bool has_ended(void) { return tree_is_gone() || tree_has_failed(); }

void waiting_serve(int64_t patience) { waiting_serve_or_read(patience, -1); }

bool waiting_serve_or_read(int64_t patience, int other) {
    struct pollfd fds[3 + MOST_STREAM_FDS];
    fds[0] = (struct pollfd){tree_fd(), POLLIN, 0};
    fds[1] = (struct pollfd){other, POLLIN, 0};
    fds[2] = (struct pollfd){profile_fd(), POLLIN, 0};
    size_t count = 3 + streams_prepare(fds + 3);
    patience = streams_limit_patience(patience);
    int64_t due = now() + patience;
    ppoll(fds, count, &(struct timespec){patience / SECOND, patience % SECOND}, NULL);
    if (patience <= SECOND) timing_overslept(now() - due); /* the kernel rounds longer sleeps up */
    streams_service(fds + 3);
    if (fds[0].revents) tree_service();
    if (has_ended()) streams_drain();
    memory_tick();
    profile_service();
    return fds[1].revents;
}

/* The host has a deadline of its own, and cannot tell from its clock how long ours has run. */
static void send_heartbeat(void) {
    event("beat");
    events_offer(); /* a reply may be on its way, and a slow link must not delay its time stamp */
}

/* The time in one wait that others have taken from the subject. */
typedef struct {
    int64_t total;
    int64_t updated_at;
    int64_t queued; /* the subject's wait for a core, as it was then */
} Excused;

/* Excuses the time that a lone thread waited for a core that others held. Several threads may be
 * waiting for each other. On the instruction clock, it is a wait for the host's disk that lasts for
 * ages. */
static void update_excused(Excused *excused) {
    int64_t time = now();
    if (time - excused->updated_at < EXCUSE_EVERY) return;
    tasks_check_limit();
    if (!timing_clock_is_real()) {
        if (!clock_is_simulated() && subject_awaits_disk())
            excused->total += time - excused->updated_at;
    } else if (!tasks_were_ever_several()) {
        int64_t queued = tasks_counters().queued;
        if (excused->queued) excused->total += queued - excused->queued;
        excused->queued = queued;
    }
    excused->updated_at = time;
}

static int64_t longest_wait(int64_t limit) {
    if (waiting.is_patient) return MOST_PATIENT_STRETCH * limit;
    return (timing_clock_is_real() ? MOST_STRETCH : MOST_VIRTUAL_STRETCH) * limit + 60 * SECOND;
}

/* To memory readings and to stalls of the machine, since the job began. */
static int64_t time_lost(void) { return memory_cost() + timing_stalls(); }

static int64_t allowance_for_stops(int64_t held, int64_t limit) {
    if (waiting.is_patient) return MOST_STOP_COST * held;
    /* Past the limit, an untraced run tells sooner if it hangs. */
    return smaller(STOP_COST * held, limit);
}

static bool stops_may_explain(int64_t held, int64_t limit) {
    return !waiting.is_patient && MOST_STOP_COST * held > limit / 2;
}

WaitResult wait_for(bool (*condition)(void), int64_t limit, int64_t tick) {
    const int64_t start = now() - core_time();
    const int64_t lost_before = time_lost();
    const int64_t held_before = tracer_held();
    Excused excused = {.updated_at = start};
    int64_t spent_at_heartbeat = 0;
    int64_t patience = 0;
    for (;;) {
        int64_t spent = now() - core_time() - start;
        int64_t held = tracer_held() - held_before;
        int64_t lost = time_lost() - lost_before;
        int64_t left = limit + allowance_for_stops(held, limit) + excused.total + lost - spent;
        /* After reading the clock, so that a stalled probe still sees what came in time. */
        waiting_serve(patience);
        if (condition()) return MET;
        if (has_ended()) return ENDED;
        if (left <= 0) return stops_may_explain(held, limit) ? SLOWED_BY_TRACING : LATE;
        if (spent > longest_wait(limit)) return SLOWED_BY_OTHERS;
        if (spent - spent_at_heartbeat > HEARTBEAT_EVERY) {
            spent_at_heartbeat = spent;
            send_heartbeat();
        }
        update_excused(&excused);
        patience = smaller(left, tick);
    }
}

static int64_t idle_heartbeat_period(int64_t left) {
    if (timing_clock_is_real()) return IDLE_HEARTBEAT_EVERY;
    /* Simulating a subject that works meanwhile takes the host far longer than that work. */
    if (clock_is_simulated() && left > SIMULATED_BUSY_HEARTBEAT_EVERY && !subject_is_asleep())
        return SIMULATED_BUSY_HEARTBEAT_EVERY;
    return VIRTUAL_IDLE_HEARTBEAT_EVERY;
}

bool idle_until(int64_t time) {
    int64_t last_heartbeat = now();
    while (!has_ended()) {
        int64_t left = time - now();
        if (left <= 0) return true;
        int64_t period = idle_heartbeat_period(left);
        waiting_serve(smaller(left, period));
        if (now() - last_heartbeat >= period) {
            last_heartbeat = now();
            send_heartbeat();
        }
    }
    return false;
}

void wait_until_settled(void) {
    if (wait_for(subject_is_asleep, LONGEST_SETTLING, MILLISECOND) == MET) streams_drain();
}

WaitResult wait_within_timeout(bool (*condition)(void), int64_t tick) {
    return wait_for(condition, waiting.timeout, tick);
}

Error waiting_report(WaitResult result) {
    if (result == SLOWED_BY_OTHERS)
        return failure(
            "other work on the target, or the probe's own, held the subject up; raise `timeout`");
    if (result == SLOWED_BY_TRACING) event("slowed");
    if (result == LATE || result == SLOWED_BY_TRACING) {
        bool is_listening = subject_is_listening();
        put_number(event("late"), is_listening);
        hang_note();
    }
    return result == MET ? NULL : STOP;
}

static WaitResult wait_with_overtime(bool (*condition)(void), int64_t tick) {
    const int64_t timeout = waiting.timeout;
    const int64_t start = stamp(), lost_before = time_lost(), held_before = tracer_held();
    int64_t overtime = timeout / 100 * waiting.overtime_percent;
    WaitResult result = wait_for(condition, timeout + overtime, tick);
    if ((now() - start) * LONG_WAIT_ONE_IN < timeout) return result;
    int64_t held = tracer_held() - held_before;
    Buffer *words = event("long-wait");
    put_number(words, start);
    put_number(words, stamp());
    put_number(words, timeout);
    put_number(words, allowance_for_stops(held, timeout) + time_lost() - lost_before);
    put_number(words, stops_may_explain(held, timeout));
    put_number(words, result == LATE || result == SLOWED_BY_TRACING);
    return result;
}

Error wait_or_stop(bool (*condition)(void), int64_t tick) {
    if (waiting.overtime_percent) return waiting_report(wait_with_overtime(condition, tick));
    return waiting_report(wait_within_timeout(condition, tick));
}
