#include "ending.h"

#include <signal.h>

#include "blocked.h"
#include "events.h"
#include "streams.h"
#include "tree.h"
#include "waiting.h"

/* A daemon's timers use a little of a core, and work uses most of one. */
enum { STILL_BELOW_ONE_IN = 4 };
#define SOON (10 * MILLISECOND)
#define BRIEFLY (100 * MILLISECOND)

static bool is_daemon;
static int64_t quiet_needed, window_start, cpu_at_window_start;

static int64_t cpu_wanted(void) {
    Counters counters = tasks_counters();
    return counters.cpu + (tasks_were_ever_several() ? 0 : counters.queued);
}

static void open_window(int64_t length) {
    quiet_needed = length;
    window_start = now();
    cpu_at_window_start = cpu_wanted();
}

static bool has_been_still(void) {
    if (subject_awaits_disk()) open_window(quiet_needed);
    int64_t passed = now() - window_start;
    if (passed < quiet_needed) return false;
    /* One that is awake and has used little may only be waiting for a core. */
    if ((cpu_wanted() - cpu_at_window_start) * STILL_BELOW_ONE_IN < passed)
        return subject_is_asleep();
    if (streams_were_asked() && subject_awaits() > AWAITS_UNKNOWN)
        return true; /* busy, but not with our request */
    open_window(quiet_needed);
    return false;
}

static bool has_finished(void) { return subject_is_idle() || has_been_still(); }

Error ending_linger(Words *arguments) {
    /* If its replies were really lines that it prints on a timer, the next is due within the time
     * that they took. */
    int64_t quiet = take_number(arguments) + streams_slowest_reply(),
            longest = take_number(arguments);
    if (tree_is_gone()) return NULL;
    open_window(quiet);
    wait_for(subject_is_idle, SOON, MILLISECOND);
    wait_for(has_finished, longest > quiet ? longest : quiet, BRIEFLY);
    streams_drain();
    return NULL;
}

static bool reads_its_input(Awaited awaited) {
    if (awaited == AWAITS_STDIN) return true;
    return streams_use_stdin() && (streams_were_asked() || awaited != AWAITS_NO_INPUT);
}

/* If the first process had gone before, the subject is a daemon, and only the end of all the rest
 * is its exit. */
static bool has_exited(void) { return !is_daemon && tree_root_has_ended() && has_finished(); }

Error ending_stop(Words *arguments) {
    int64_t after_input = take_number(arguments), after_signal = take_number(arguments);
    if (tree_is_gone() || tree_has_failed()) return NULL;
    bool reads = !streams_input_is_closed() && reads_its_input(subject_awaits());
    is_daemon = tree_root_has_ended();
    close_subject_input();
    open_window(BRIEFLY);
    if (reads) wait_for(has_exited, after_input, BRIEFLY);
    if (tree_is_gone() || tree_has_failed()) return NULL;
    streams_note_farewell(subject_awaits() > AWAITS_UNKNOWN);
    tree_signal(SIGTERM);
    for (int64_t deadline = now() + after_signal, left;
         !tree_is_gone() && (left = deadline - now()) > 0;)
        pump(left < BRIEFLY ? left : BRIEFLY);
    put_number(event("stopped"), tree_is_gone() ? SIGTERM : SIGKILL);
    return NULL;
}

void close_subject_input(void) {
    streams_drain();
    if (streams_were_asked()) streams_note_farewell(subject_awaits() > AWAITS_UNKNOWN);
    streams_close_input();
}
