/* The steps that end a run. What the subject prints or how it crashes during them still counts. */
#include <signal.h>

#include "blocked.h"
#include "events.h"
#include "hang.h"
#include "replies.h"
#include "step.h"
#include "streams.h"
#include "timing.h"
#include "tree.h"
#include "waiting.h"

/* A daemon's timers use a little of a core, and work uses most of one. */
enum { STILL_BELOW_ONE_IN = 4 };
#define FIRST_LOOK (10 * MILLISECOND) /* most subjects are idle by then */
#define TICK (100 * MILLISECOND)
#define SHUTDOWN_TICK (10 * MILLISECOND)

/* A stretch of time over which the subject's use of the CPU is judged. */
static struct {
    int64_t length, start;
    int64_t kernel_start, demand_at_start;
} window;

static int64_t cpu_demand(void) {
    Counters counters = tasks_counters();
    return counters.cpu + (tasks_were_ever_several() ? 0 : counters.queued);
}

static void open_window(int64_t length) {
    window.length = length;
    window.start = now();
    window.kernel_start = kernel_time();
    window.demand_at_start = cpu_demand();
}

static bool awaits_input(void) { return subject_awaits() > AWAITS_UNKNOWN; }

static bool has_been_still(void) {
    if (subject_awaits_disk()) open_window(window.length);
    if (now() - window.start < window.length) return false;
    int64_t passed = kernel_time() - window.kernel_start;
    /* One that is awake and has used little may only be waiting for a core. */
    if ((cpu_demand() - window.demand_at_start) * STILL_BELOW_ONE_IN < passed)
        return subject_is_asleep();
    if (replies_were_asked_for() && awaits_input()) return true; /* busy, but not for us */
    open_window(window.length);
    return false;
}

static bool has_finished(void) { return subject_is_idle() || has_been_still(); }

/* Lets it finish what it is doing, with its input open: until it is idle, has been all but still
 * for `quiet`, or `longest` has passed. */
static Error linger(Words *arguments) {
    /* If its replies were really lines that it prints on a timer, the next is due within the time
     * that they took. */
    int64_t quiet = take_number(arguments) + replies_slowest();
    int64_t longest = take_number(arguments);
    if (tree_is_gone()) return NULL;
    open_window(quiet);
    wait_for(subject_is_idle, FIRST_LOOK, MILLISECOND);
    wait_for(has_finished, larger(longest, quiet), TICK);
    streams_drain();
    return NULL;
}
STEP("linger", linger, "quiet:number longest:number");

static void close_input(void) {
    streams_drain();
    if (replies_were_asked_for() && awaits_input()) replies_allow_farewell();
    streams_close_input();
}

static Error await_exit(Words *arguments) {
    (void)arguments;
    close_input();
    return wait_or_stop(tree_root_has_ended, timing_tick());
}
STEP("wait", await_exit, "");

static bool reads_stdin(Awaited awaited) {
    if (awaited == AWAITS_STDIN) return true;
    if (streams_route()->reply_stream == CHANNEL) return false;
    return replies_were_asked_for() || awaited != AWAITS_NO_INPUT;
}

static bool has_exited(void) { return tree_root_has_ended() && has_finished(); }

static void serve_until_gone(int64_t deadline) {
    while (!tree_is_gone()) {
        int64_t left = deadline - now();
        if (left <= 0) return;
        waiting_serve(smaller(left, TICK));
    }
}

/* `start` is when it was sent SIGTERM, and `end` when it had gone or we gave up. */
static void report_stop(bool has_gone, int64_t start, int64_t end) {
    Buffer *words = event("stopped");
    put_number(words, has_gone ? SIGTERM : SIGKILL);
    put_number(words, start);
    put_number(words, end);
}

/* As an init system would: closes its input, sends SIGTERM `after_input`, and leaves what is there
 * `after_signal` to the SIGKILL that ends every script. */
static Error stop(Words *arguments) {
    int64_t after_input = take_number(arguments);
    int64_t after_signal = take_number(arguments);
    if (tree_is_gone() || tree_has_failed()) return NULL;
    bool will_see_close = !streams_input_is_closed() && reads_stdin(subject_awaits());
    /* If the first process has gone already, only the end of all the rest is its exit. */
    bool is_daemon = tree_root_has_ended();
    close_input();
    open_window(TICK);
    if (will_see_close) wait_for(is_daemon ? tree_is_gone : has_exited, after_input, TICK);
    if (tree_is_gone() || tree_has_failed()) return NULL;
    if (awaits_input()) replies_allow_farewell();
    int64_t start = stamp();
    tree_signal(SIGTERM);
    serve_until_gone(now() + after_signal);
    report_stop(tree_is_gone(), start, stamp());
    return NULL;
}
STEP("stop", stop, "after_input:number after_signal:number");

/* The instruction clock races while the guest waits for its host's disk. A simulated board's
 * does not. */
static struct {
    int64_t total, looked_at;
    bool was_waiting;
} disk;

static bool has_shut_down(void) {
    if (timing_clock_is_real() || clock_is_simulated()) return tree_is_gone();
    bool is_waiting = !tree_is_gone() && subject_awaits_disk();
    if (is_waiting || disk.was_waiting) disk.total += now() - disk.looked_at;
    disk.was_waiting = is_waiting;
    disk.looked_at = now();
    return tree_is_gone();
}

/* Times the whole tree's end after SIGTERM. Its input stays open, so that the signal alone ends
 * it. */
static Error shut_down(Words *arguments) {
    int64_t patience = take_number(arguments);
    waiting_serve(0);
    if (tree_is_gone() || tree_has_failed()) return STOP;
    replies_allow_farewell();
    Spent before = timing_spent();
    int64_t start = disk.looked_at = stamp();
    tree_signal(SIGTERM);
    WaitResult result = wait_for(has_shut_down, patience, SHUTDOWN_TICK);
    int64_t end = stamp();
    if (result == ENDED) return STOP;
    Spent after = timing_spent();
    after.stalled += disk.total;
    report_stop(result == MET, start, end);
    Buffer *words = event("shutdown");
    put_number(words, end - start);
    put_number(words, result != MET);
    timing_put(words, (Spent){after.cpu - before.cpu, after.queued - before.queued,
                              after.stalled - before.stalled, after.turns - before.turns});
    if (result != MET) hang_note();
    return tree_kill();
}
STEP("shut-down", shut_down, "patience:number");
