/* The steps with which the host drives the subject of an open job, as it goes. */
#include <signal.h>
#include <unistd.h>

#include "batches.h"
#include "clients.h"
#include "crash.h"
#include "descendants.h"
#include "output_log.h"
#include "step.h"
#include "streams.h"
#include "timing.h"
#include "tree.h"
#include "waiting.h"

static int64_t bytes_reported; /* of all outputs */

/* For the steps that follow. */
static Error set_timeout(Words *arguments) {
    waiting_set_timeout(take_number(arguments));
    return NULL;
}
STEP("timeout", set_timeout, "timeout:number");

static bool request_was_read(void) { return client_request_was_read(FIRST_CLIENT); }

/* Sends a request that has no reply. */
static Error tell(Words *arguments) {
    waiting_serve(0);
    client_send(FIRST_CLIENT, take_word(arguments));
    return wait_or_stop(request_was_read, 5 * MILLISECOND);
}
STEP("tell", tell, "request:bytes");

static bool is_our_child(pid_t process) {
    static Buffer status;
    return read_file(&status, "/proc/%d/status", process) &&
           sum_field(status.data, "PPid:") == getpid();
}

/* We adopt what the first process leaves behind. */
static void signal_daemons(int number) {
    size_t count;
    const Descendant *threads = descendants_list(&count);
    for (size_t i = 0; i < count; i++)
        if (threads[i].tid == threads[i].process && is_our_child(threads[i].process))
            kill(threads[i].process, number);
}

/* SIGKILL goes to every process, so that a later death by it is known to be our doing. */
static Error send_signal(Words *arguments) {
    int number = take_number(arguments);
    bool is_for_all = take_number(arguments) || number == SIGKILL;
    waiting_serve(0); /* a death that came just before is the subject's own */
    if (tree_is_gone()) return NULL;
    if (number == SIGKILL) crash_expect_stop(true);
    batches_note_signal();
    if (is_for_all)
        descendants_signal(number);
    else if (tree_root_has_ended())
        signal_daemons(number);
    else
        kill(tree_root(), number);
    return NULL;
}
STEP("signal", send_signal, "number:number is_for_all:flag");

/* Unlike "wait", it leaves the subject's input open. */
static Error await_end(Words *arguments) {
    bool is_daemon = take_number(arguments);
    return wait_or_stop(is_daemon ? tree_is_gone : tree_root_has_ended, timing_tick());
}
STEP("await-end", await_end, "is_daemon:flag");

static Error pass_time(Words *arguments) {
    idle_until(now() + take_number(arguments));
    return NULL;
}
STEP("sleep", pass_time, "duration:number");

static int64_t bytes_printed(void) {
    int64_t printed[OUTPUTS], total = 0;
    output_log_totals(printed);
    for (int i = 0; i < OUTPUTS; i++) total += printed[i];
    return total;
}

static bool has_new_output(void) { return bytes_printed() > bytes_reported; }

/* It may be one of many in a longer wait, so the host says whether the subject is late. */
static Error await_output(Words *arguments) {
    (void)arguments;
    wait_within_timeout(has_new_output, timing_tick());
    return NULL;
}
STEP("await-output", await_output, "");

/* What has come since the last report. */
static Error report_output(Words *arguments) {
    (void)arguments;
    waiting_serve(0);
    streams_drain();
    output_log_report();
    output_log_forget();
    bytes_reported = bytes_printed();
    return NULL;
}
STEP("report-output", report_output, "");
