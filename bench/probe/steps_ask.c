/* The steps that send requests to a running subject, and look at it between them. */
#include "blocked.h"
#include "events.h"
#include "memory.h"
#include "replies.h"
#include "script.h"
#include "step.h"
#include "timing.h"
#include "waiting.h"

static Error ask(Words *arguments) {
    waiting_serve(0);
    replies_ask(take_word(arguments));
    return wait_or_stop(replies_have_come, timing_tick());
}
STEP("ask", ask, "request:bytes");

static Error sample(Words *arguments) {
    (void)arguments;
    wait_until_settled();
    memory_report_now();
    return NULL;
}
STEP("sample", sample, "");

static Error check_alive(Words *arguments) {
    (void)arguments;
    waiting_serve(0);
    if (subject_is_running()) event("alive");
    return NULL;
}
STEP("alive", check_alive, "");

/* A soak lasts for `count` requests or, if that is 0, for `duration`. */
typedef struct {
    int64_t count, duration;
    int64_t interval; /* from one request to the next */
    int64_t windows;  /* the equal parts that it is divided into */
    int64_t start;
    int64_t answered;
} Soak;

static int64_t current_window(const Soak *soak) {
    if (soak->count) return soak->answered * soak->windows / soak->count;
    return (now() - soak->start) / (soak->duration / soak->windows + 1);
}

static bool is_complete(const Soak *soak) {
    if (soak->count) return soak->answered == soak->count;
    return now() - soak->start >= soak->duration;
}

static int64_t next_request_time(const Soak *soak) {
    int64_t offset = soak->answered * soak->interval;
    if (!soak->count) offset = smaller(offset, soak->duration);
    return soak->start + offset;
}

/* Asks the requests round and round, and samples memory in each window and at the end. */
static Error run_soak(Words *arguments) {
    Soak soak = {0};
    soak.count = take_number(arguments);
    soak.duration = take_number(arguments);
    soak.interval = take_number(arguments);
    soak.windows = take_number(arguments);
    soak.start = now();
    int64_t sampled_window = -1;
    Words requests = {0};
    for (;;) {
        if (!requests.size) requests = *arguments;
        Error error = ask(&requests);
        if (error) return error;
        int64_t window = current_window(&soak);
        soak.answered++;
        bool is_last = is_complete(&soak) || replies_have_stray();
        if (window != sampled_window || is_last) {
            sample(NULL);
            memory_report_resources();
        }
        sampled_window = window;
        script_between_steps();
        if (is_last) break;
        if (!idle_until(next_request_time(&soak))) return STOP;
    }
    event("soaked");
    return NULL;
}
STEP("soak", run_soak,
     "count:number duration:number interval:number windows:number requests:bytes*");
