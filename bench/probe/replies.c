#include "replies.h"

#include "events.h"
#include "pattern.h"
#include "readiness.h"
#include "step.h"
#include "streams.h"
#include "timing.h"

enum { MOST_STRAYS = 1000, LONGEST_STRAY = 1024 };

static struct {
    Pattern ignored;
    bool is_awaited;  /* the latest request has no reply yet */
    int64_t asked_at; /* when that request was sent */
    int64_t count;
    int64_t slowest; /* nanoseconds */
    bool may_say_farewell;
    int64_t banners, strays, farewells; /* counts of the messages that were no replies */
} replies;

static Error set_ignored(Words *arguments) { return pattern_compile(&replies.ignored, arguments); }
STEP("ignore-pattern", set_ignored, "wanted:text exception:text?");

bool replies_have_come(void) { return !replies.is_awaited; }
bool replies_were_asked_for(void) { return replies.asked_at && !streams_route()->has_one_request; }
int64_t replies_count(void) { return replies.count; }
int64_t replies_slowest(void) { return replies.slowest; }
bool replies_have_stray(void) { return replies.strays > 0; }
void replies_allow_farewell(void) { replies.may_say_farewell = true; }
void replies_give_up(void) { replies.is_awaited = false; }
void replies_report(void) { put_number(event("banner"), replies.banners); }

void replies_ask(Words request) {
    replies.is_awaited = true;
    replies.asked_at = streams_send(request);
}

void replies_report_one(const Message *reply, Words errors, int64_t asked, int64_t answered) {
    if (reply->is_overlong) {
        event("overlong");
        return;
    }
    Spent spent = timing_spent();
    Buffer *words = event("reply");
    put_number(words, asked);
    put_number(words, answered);
    put_bytes(words, reply->text.data, reply->text.size);
    put_bytes(words, errors.data, errors.size);
    timing_put(words, spent);
}

static void accept_reply(const Message *reply, int64_t time) {
    replies.is_awaited = false;
    replies.count++;
    replies.slowest = larger(replies.slowest, time - replies.asked_at);
    replies_report_one(reply, (Words){0}, replies.asked_at, time);
}

static void report_stray(const Buffer *text) {
    int64_t *count = replies.may_say_farewell ? &replies.farewells : &replies.strays;
    if (++*count > MOST_STRAYS) return;
    Buffer *words = event("stray");
    put_bytes(words, text->data, smaller(text->size, LONGEST_STRAY));
    put_number(words, replies.may_say_farewell);
}

/* A message cannot answer a request that is still on its way. */
static bool may_be_reply(void) {
    return readiness_is_reached() && replies.is_awaited && streams_request_was_read();
}

void replies_note_message(const Message *message, int64_t time) {
    const Route *route = streams_route();
    if (pattern_matches(&replies.ignored, &message->text)) return;
    if (route->collect_message)
        route->collect_message(message);
    else if (may_be_reply())
        accept_reply(message, time);
    else if (replies.count)
        report_stray(&message->text);
    else if (readiness_is_reached())
        replies.banners++;
}
