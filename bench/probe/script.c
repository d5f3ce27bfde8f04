#include "script.h"

#include <fcntl.h>
#include <locale.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cap.h"
#include "endpoints.h"
#include "events.h"
#include "faults.h"
#include "launch.h"
#include "memory.h"
#include "streams.h"
#include "tasks.h"
#include "timing.h"
#include "tree.h"
#include "waiting.h"

static Error step_enter(Words *arguments) {
    const char *folder = take_text(arguments);
    set_timeout(take_number(arguments));
    streams_keep(take_number(arguments));
    timing_set_clock(take_number(arguments));
    return chdir(folder) ? system_failure("cannot enter %s", folder) : NULL;
}

static Error step_spawn(Words *arguments) {
    int child_ends[3];
    Words argv = take(arguments), environment = take(arguments);
    Error error = streams_open(child_ends);
    if (!error) error = tree_spawn(argv, environment, child_ends);
    for (int i = 0; i < 3; i++) close(child_ends[i]);
    return error;
}

/* One process for one request. The last word holds, a byte each, the exit codes that count as an answer. */
static Error step_run(Words *arguments) {
    Error error = step_spawn(arguments);
    if (error) return error;
    streams_ask_once(take(arguments));
    if ((error = require(tree_root_has_ended, timing_tick()))) return error;
    Words accepted = take(arguments);
    int status = tree_root_status();
    if (!WIFEXITED(status) || !memchr(accepted.data, WEXITSTATUS(status), accepted.size)) return STOP;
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

static bool ready_or_listening(void) { return streams_are_ready() || tasks_await_input(); }

/* For a subject with no ready line, which may print a banner or may say nothing until it is asked. */
static Error step_listening(Words *arguments) {
    (void)arguments;
    return require(ready_or_listening, 2 * MILLISECOND);
}

/* Lets the subject finish what it was doing after its last line: freeing a buffer, printing a banner. */
static Error step_settle(Words *arguments) {
    (void)arguments;
    if (wait_for(tasks_are_asleep, 250 * MILLISECOND, MILLISECOND) == MET) streams_drain();
    return NULL;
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

/* Asks the requests round and round, for a count or else a duration, and samples memory at the end of each window. */
static Error step_soak(Words *arguments) {
    int64_t count = take_number(arguments), duration = take_number(arguments), interval = take_number(arguments);
    int64_t windows = take_number(arguments), start = now(), sampled = -1;
    Words next = {0};
    for (int64_t done = 0, last = false; !last;) {
        if (!next.size) next = *arguments;
        Error error = step_ask(&next);
        if (error) return error;
        int64_t window = count ? done * windows / count : (now() - start) / (duration / windows + 1);
        last = ++done == count || (!count && now() - start >= duration);
        if (window != sampled || last) step_sample(NULL);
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
    streams_close_input();
    return require(tree_root_has_ended, timing_tick());
}

static int64_t quiet_needed, quiet_since;

static bool quiet_for_long(void) {
    static int64_t last_cpu = -1;
    int64_t cpu = tasks_counters().cpu;
    if (cpu != last_cpu || !tasks_are_asleep()) quiet_since = now();
    last_cpu = cpu;
    return now() - quiet_since >= quiet_needed;
}

/* A daemon need not exit at the end of its input, but what it does there, such as crashing, still counts. */
static Error step_linger(Words *arguments) {
    if (take_number(arguments)) streams_close_input();
    quiet_needed = take_number(arguments);
    wait_for(quiet_for_long, take_number(arguments), quiet_needed / 4);
    return NULL;
}

static Error step_alive(Words *arguments) {
    (void)arguments;
    pump(0);
    if (tasks_are_running()) event("alive");
    return NULL;
}

static const struct {
    const char *name;
    Error (*run)(Words *arguments);
} steps[] = {
    {"enter", step_enter},
    {"ready-pattern", streams_set_ready},
    {"ignore-pattern", streams_set_ignore},
    {"expect-file", endpoints_expect_file},
    {"expect-socket", endpoints_expect_socket},
    {"use-terminal", streams_use_terminal},
    {"use-serial", streams_use_serial},
    {"use-socket", streams_use_socket},
    {"use-lengths", streams_use_lengths},
    {"measure-memory", memory_enable},
    {"measure-time", timing_enable},
    {"evict", fault_evict},
    {"tmpfs", fault_tmpfs},
    {"truncate", fault_truncate},
    {"corrupt", fault_corrupt},
    {"bad-block", fault_bad_block},
    {"strict-alignment", fault_strict_alignment},
    {"cap", cap_make},
    {"watch", fault_watch},
    {"spawn", step_spawn},
    {"run", step_run},
    {"feed", step_feed},
    {"ready", step_ready},
    {"listening", step_listening},
    {"settle", step_settle},
    {"ask", step_ask},
    {"soak", step_soak},
    {"sample", step_sample},
    {"activity", step_activity},
    {"alive", step_alive},
    {"wait", step_wait},
    {"linger", step_linger},
};

static Error run_step(Words step) {
    const char *name = take_text(&step);
    for (size_t i = 0; i < COUNT(steps); i++)
        if (!strcmp(steps[i].name, name)) return steps[i].run(&step);
    return failure("unknown step '%s'", name);
}

void script_run(Words script, int event_fd) {
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int fd = 0; fd < 2; fd++) dup2(nothing, fd); /* let go of the link */
    setlocale(LC_CTYPE, "C.UTF-8");
    events_open(event_fd);

    Error error = NULL;
    while (script.size && !error) {
        error = run_step(take(&script));
        between_steps();
    }
    if (error && error != STOP) put_text(event("error"), error);
    timing_report_conditions(true);
    memory_sample();
    if ((error = tree_kill())) put_text(event("error"), error);
    streams_report();
    endpoints_remove();
    memory_report_peak();
    fault_report();
    crash_report_kernel();
    event("end");
    events_flush(true);
    close(event_fd); /* sooner than exiting would */
}
