/* One process for each request. Its input ends after the request, and all that it prints on
 * standard output is the reply. */
#include <string.h>
#include <sys/wait.h>

#include "events.h"
#include "launch.h"
#include "replies.h"
#include "route.h"
#include "step.h"
#include "streams.h"
#include "timing.h"
#include "tree.h"
#include "waiting.h"

enum { ENOUGH_STDERR = 4096 }; /* bytes */

/* What the current process has printed. */
static struct {
    Message reply; /* its lines, each with a newline */
    Buffer errors; /* the start of its standard error */
} printed;

static void forget_output(void) { printed.reply.text.size = printed.errors.size = 0; }

static void collect_line(const Message *line) {
    Message *reply = &printed.reply;
    if (line->is_overlong || reply->text.size + line->text.size > LONGEST_MESSAGE)
        reply->is_overlong = true;
    if (reply->is_overlong) return;
    buffer_add(&reply->text, line->text.data, line->text.size);
    buffer_add(&reply->text, "\n", 1);
}

static void collect_stderr(Words data) {
    if (printed.errors.size < ENOUGH_STDERR)
        buffer_add(&printed.errors, data.data, smaller(data.size, ENOUGH_STDERR));
}

static const Route process_route = {
    .reply_stream = STDOUT,
    .has_one_request = true,
    .before_request = forget_output,
    .collect_message = collect_line,
    .collect_stderr = collect_stderr,
};

/* Gives the process that has just been started all of its input. */
static Error feed(Words *arguments) {
    streams_use_route(&process_route);
    replies_ask(take_word(arguments));
    return NULL;
}
STEP("feed", feed, "stdin:bytes");

static void report_reply(void) {
    streams_drain();
    Buffer *text = &printed.reply.text;
    if (text->size) text->size--; /* the last newline */
    Words errors = {printed.errors.data, text->size ? 0 : printed.errors.size};
    replies_report_one(&printed.reply, errors, launch_time(), tree_root_end());
}

/* `exit_codes` holds, a byte each, those that count as an answer. */
static Error run(Words *arguments) {
    Words argv = take_word(arguments);
    Words environment = take_word(arguments);
    Error error = tree_spawn(argv, environment);
    if (error) return error;
    feed(arguments);
    error = wait_or_stop(tree_root_has_ended, timing_tick());
    if (error) return error;

    Words exit_codes = take_word(arguments);
    int status = tree_root_status();
    if (!WIFEXITED(status) || !memchr(exit_codes.data, WEXITSTATUS(status), exit_codes.size))
        return STOP;
    error = tree_kill();
    if (error) return error;
    report_reply();
    return NULL;
}
STEP("run", run, "argv:texts environment:texts stdin:bytes exit_codes:bytes");
