/* The step that keeps several requests in flight. */
#include "asking.h"
#include "blocked.h"
#include "events.h"
#include "profile.h"
#include "replies.h"
#include "step.h"
#include "streams.h"
#include "timing.h"
#include "waiting.h"

/* With more events than this waiting for the link, the clients pause to let them go. */
enum { LARGEST_BACKLOG = 4 << 20 }; /* bytes */

static bool is_idle(int client) { return !replies_are_awaited(client) && client_is_free(client); }

static bool has_idle_client(void) {
    for (int i = 0; i < clients_count(); i++)
        if (is_idle(i)) return true;
    return replies_have_failed();
}

static int64_t awaited_count(void) {
    int64_t count = 0;
    for (int i = 0; i < clients_count(); i++) count += replies_are_awaited(i);
    return count;
}

static int64_t awaited_before;
static bool has_new_reply(void) {
    return awaited_count() < awaited_before || replies_have_failed();
}

/* A server that takes one connection at a time gets to the other clients only if those that have
 * finished leave. */
static Error await_the_rest(bool may_hang_up) {
    Error error = NULL;
    while (!error && (awaited_before = awaited_count())) {
        for (int i = 0; i < clients_count() && may_hang_up; i++)
            if (is_idle(i)) client_hang_up(i);
        error = await_replies(has_new_reply);
    }
    return error;
}

/* A server that takes one connection at a time leaves the other clients waiting. */
static bool is_warm(void) { return replies_have_come() || subject_is_idle(); }

/* Lets the warm-up finish first, so that none of it is in the profile. */
static void begin_profile(void) {
    if (!profile_is_waiting()) return;
    wait_within_timeout(is_warm, timing_tick());
    profile_begin();
}

/* Asks `count` requests round and round, each as soon as a client is idle. The list begins again
 * after the first `warmup`. */
static Error ask_together(Words *arguments) {
    clients_set_count(take_number(arguments));
    int64_t warmup = take_number(arguments);
    int64_t count = take_number(arguments);
    wait_until_settled(); /* a greeting on a new connection is a banner */
    /* Ahead of the subject, we would answer each reply with a request before it had turned to the
     * next connection. One client would then have the server to itself, and look fast. */
    timing_restore_priority();
    Words requests = {0};
    for (int64_t asked = 0;;) {
        for (int i = 0; i < clients_count() && asked < count; i++) {
            if (!is_idle(i)) continue;
            if (asked == warmup) begin_profile();
            if (!requests.size || asked == warmup) requests = *arguments;
            replies_ask(i, take_word(&requests));
            asked++;
        }
        if (asked == count) return await_the_rest(true);
        Error error = await_replies(has_idle_client);
        if (error) return error;
        timing_report_conditions(false);
        if (events_offer() < LARGEST_BACKLOG) continue;
        error = await_the_rest(streams_route()->connection != LASTING);
        if (error) return error;
        events_flush(true);
    }
}
STEP("ask-together", ask_together, "clients:number warmup:number count:number requests:bytes*");
