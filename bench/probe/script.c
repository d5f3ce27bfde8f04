#include "script.h"

#include <fcntl.h>
#include <locale.h>
#include <string.h>
#include <unistd.h>

#include "batches.h"
#include "crash.h"
#include "effects.h"
#include "endpoints.h"
#include "events.h"
#include "exposure.h"
#include "fetch.h"
#include "fields.h"
#include "held_files.h"
#include "memory.h"
#include "output_log.h"
#include "profile.h"
#include "readiness.h"
#include "replies.h"
#include "step.h"
#include "streams.h"
#include "tasks.h"
#include "timing.h"
#include "tracer.h"
#include "transcript.h"
#include "tree.h"

/* The linker defines these at the two ends of the section that STEP fills. */
extern const Step __start_steps[], __stop_steps[];

static const Step *find_step(const char *name, const Step *from) {
    for (const Step *step = from; step < __stop_steps; step++)
        if (!strcmp(step->name, name)) return step;
    return NULL;
}

static Error check_step(Words words) {
    const char *name = take_text(&words);
    const Step *step = find_step(name, __start_steps);
    if (!step) return failure("unknown step '%s'", name);
    if (find_step(name, step + 1)) return failure("the step '%s' is declared twice", name);
    return fields_check(name, step->fields, words);
}

Error script_check(Words steps) {
    Error error = NULL;
    while (steps.size && !error) error = check_step(take_word(&steps));
    return error;
}

void script_between_steps(void) {
    profile_service();
    timing_report_conditions(false);
    events_flush(false);
}

static Error run_steps(Words steps) {
    Error error = NULL;
    while (steps.size && !error) {
        Words words = take_word(&steps);
        const Step *step = find_step(take_text(&words), __start_steps);
        error = step->run(&words);
        script_between_steps();
    }
    return error;
}

/* A step that stops ends only its batch, since the host may expect a missed deadline. */
static Error run_batches(int fd) {
    for (Words steps; (steps = batches_await(fd)).size;) {
        Error error = run_steps(steps);
        if (error && error != STOP) return error;
        batches_report_pause();
    }
    return NULL;
}

static void report_output(void) {
    /* Killing the subject flushed nothing, so a half-written line must not now pass for a whole
     * one. */
    readiness_give_up();
    replies_give_up();
    streams_drain();
    replies_report();
    output_log_report();
    transcript_report();
}

/* Kills what is left of the subject, and sends all that was gathered during the run. */
static void finish(void) {
    timing_report_conditions(true);
    if (!tasks_are_too_many()) memory_sample();
    Error error = tree_kill();
    if (error) put_text(event("error"), error);
    report_output();
    fetch_report_outputs();
    endpoints_remove();
    memory_report_peak();
    error = held_files_report();
    if (error) unable(error);
    exposure_report_file();
    exposure_report_folder();
    effects_report();
    tracer_report();
    crash_report_kills();
    event("end");
    events_flush(true);
    events_close(); /* sooner than exiting would */
}

static void let_go_of_the_link(void) {
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    dup2(nothing, STDIN_FILENO);
    dup2(nothing, STDOUT_FILENO);
}

void script_run(Words steps, int batch_fd, int event_fd) {
    let_go_of_the_link();
    setlocale(LC_CTYPE, "C.UTF-8");
    events_open(event_fd);
    Error error = batch_fd < 0 ? run_steps(steps) : run_batches(batch_fd);
    if (error && error != STOP) put_text(event("error"), error);
    finish();
}
