#include "script.h"

#include <fcntl.h>
#include <locale.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "blocked.h"
#include "calls.h"
#include "cap.h"
#include "effects.h"
#include "ending.h"
#include "endpoints.h"
#include "events.h"
#include "exposure.h"
#include "faults.h"
#include "fields.h"
#include "holdings.h"
#include "keeper.h"
#include "launch.h"
#include "memory.h"
#include "streams.h"
#include "tasks.h"
#include "timing.h"
#include "tracer.h"
#include "tree.h"
#include "waiting.h"

static Error step_enter(Words *arguments) {
    const char *folder = take_text(arguments);
    set_timeout(take_number(arguments));
    streams_keep(take_number(arguments));
    timing_set_clock(take_number(arguments));
    return chdir(folder) ? system_failure("cannot enter %s", folder) : NULL;
}

static Error step_untraced(Words *arguments) {
    (void)arguments;
    tasks_go_untraced();
    timing_take_precedence(); /* for the keeper, which may have a fork bomb to end */
    Error error = keeper_start();
    timing_take_precedence();
    return error;
}

static Error step_notice_escape(Words *arguments) {
    (void)arguments;
    calls_want(CALL_TRACES);
    return NULL;
}

static Error step_spawn(Words *arguments) {
    int child_ends[3];
    Words argv = take(arguments), environment = take(arguments);
    Error error = streams_open(child_ends);
    if (!error) error = tree_spawn(argv, environment, child_ends);
    for (int i = 0; i < 3; i++) close(child_ends[i]);
    return error;
}

/* One process for one request. The last word holds, a byte each, the exit codes that count as an
 * answer. */
static Error step_run(Words *arguments) {
    Error error = step_spawn(arguments);
    if (error) return error;
    streams_ask_once(take(arguments));
    if ((error = require(tree_root_has_ended, timing_tick()))) return error;
    Words accepted = take(arguments);
    int status = tree_root_status();
    if (!WIFEXITED(status) || !memchr(accepted.data, WEXITSTATUS(status), accepted.size))
        return STOP;
    if ((error = tree_kill())) return error;
    streams_reply_whole(launch_time(), tree_root_end());
    return NULL;
}

static Error step_feed(Words *arguments) {
    streams_ask_once(take(arguments));
    return NULL;
}

static Error step_ready(Words *arguments) {
    (void)arguments;
    return require(streams_check_ready, endpoints_are_expected() ? MILLISECOND : timing_tick());
}

/* Where the kernel does not say what a thread waits for, one that has slept for a while is taken to
 * listen. */
static bool ready_or_listening(void) {
    static int64_t awake_at;
    if (streams_are_ready()) return true;
    Awaited awaited = subject_is_asleep() ? subject_awaits() : AWAITS_NO_INPUT;
    if (awaited != AWAITS_UNKNOWN || !awake_at) awake_at = now();
    return awaited > AWAITS_UNKNOWN || now() - awake_at > SECOND;
}

/* For a subject with no ready line, which may print a banner or may say nothing until it is asked.
 */
static Error step_listening(Words *arguments) {
    (void)arguments;
    Wait wait = wait_within_timeout(ready_or_listening, 2 * MILLISECOND);
    return wait == LATE
               ? NULL
               : waiting_verdict(wait); /* it may listen in a way that cannot be seen, so ask it */
}

/* Lets the subject finish what it was doing after its last line: freeing a buffer, printing a
 * banner. */
static Error step_settle(Words *arguments) {
    (void)arguments;
    if (wait_for(subject_is_asleep, 250 * MILLISECOND, MILLISECOND) == MET) streams_drain();
    return NULL;
}

static bool is_done_pausing(void) {
    return subject_awaits() != AWAITS_NO_INPUT || subject_is_idle();
}

/* A subject may pause before its banner, and then read a request too soon after it for the two to
 * be told apart. */
static Error step_await_listener(Words *arguments) {
    if (is_done_pausing()) return NULL;
    wait_for(is_done_pausing, SECOND, 5 * MILLISECOND);
    return step_settle(arguments);
}

static Error step_ask(Words *arguments) {
    pump(0);
    streams_ask(take(arguments));
    return require(streams_have_reply, timing_tick());
}

static Error step_sample(Words *arguments) {
    step_settle(arguments);
    memory_report_now();
    return NULL;
}

static Error step_activity(Words *arguments) {
    (void)arguments;
    memory_report_activity();
    return NULL;
}

static void between_steps(void) {
    timing_report_conditions(false);
    events_flush(false);
}

/* Asks the requests round and round, for a count or else a duration, and samples memory at the end
 * of each window. */
static Error step_soak(Words *arguments) {
    int64_t count = take_number(arguments), duration = take_number(arguments),
            interval = take_number(arguments);
    int64_t windows = take_number(arguments), start = now(), sampled = -1;
    Words next = {0};
    for (int64_t done = 0, last = false; !last;) {
        if (!next.size) next = *arguments;
        Error error = step_ask(&next);
        if (error) return error;
        int64_t window =
            count ? done * windows / count : (now() - start) / (duration / windows + 1);
        last = ++done == count || (!count && now() - start >= duration) || streams_have_stray();
        if (window != sampled || last) {
            step_sample(NULL);
            memory_report_resources();
        }
        sampled = window;
        between_steps();
        int64_t due = count || done * interval < duration ? done * interval : duration;
        if (!last && !idle_until(start + due)) return STOP;
    }
    event("soaked");
    return NULL;
}

static Error step_wait(Words *arguments) {
    (void)arguments;
    close_subject_input();
    return require(tree_root_has_ended, timing_tick());
}

static Error step_alive(Words *arguments) {
    (void)arguments;
    pump(0);
    if (subject_is_running()) event("alive");
    return NULL;
}

typedef struct {
    const char *name;
    Error (*run)(Words *arguments);
    const char *fields;
} Step;

static const Step *find_step(const char *name) {
    static const Step steps[] = {
#define STEP(name, function, fields) {name, function, fields},
#include "messages.h"
    };
    for (size_t i = 0; i < COUNT(steps); i++)
        if (!strcmp(steps[i].name, name)) return &steps[i];
    return NULL;
}

Error script_check(Words script) {
    Error error = NULL;
    while (script.size && !error) {
        Words words = take(&script);
        const char *name = take_text(&words);
        const Step *step = find_step(name);
        error = step ? fields_check(name, step->fields, words) : failure("unknown step '%s'", name);
    }
    return error;
}

void script_run(Words script, int event_fd) {
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int fd = 0; fd < 2; fd++) dup2(nothing, fd); /* let go of the link */
    setlocale(LC_CTYPE, "C.UTF-8");
    events_open(event_fd);

    Error error = NULL;
    while (script.size && !error) {
        Words words = take(&script);
        error = find_step(take_text(&words))->run(&words);
        between_steps();
    }
    if (error && error != STOP) put_text(event("error"), error);
    timing_report_conditions(true);
    if (!tasks_are_too_many()) memory_sample();
    if ((error = tree_kill())) put_text(event("error"), error);
    streams_report();
    endpoints_remove();
    memory_report_peak();
    if ((error = holdings_report())) unable(error);
    exposure_report();
    effects_report();
    tracer_report();
    crash_report_kills();
    event("end");
    events_flush(true);
    events_close(); /* sooner than exiting would */
}
