#include "replies.h"

#include "events.h"
#include "pattern.h"
#include "readiness.h"
#include "reply_end.h"
#include "step.h"
#include "streams.h"
#include "timing.h"

enum { MOST_STRAYS = 1000, LONGEST_STRAY = 1024, ENOUGH_STDERR = 4096, ENOUGH_OF_A_PART = 256 };
enum { REQUEST_TIMEOUT = 408 }; /* with which an HTTP server closes an idle connection */

/* One client's latest request. */
typedef struct {
    int64_t number; /* among all requests, from 0 */
    int64_t asked_at;
    enum { NOT_ASKED, AWAITED, ANSWERED, GIVEN_UP } state;
    bool may_echo;   /* no line has come since it was sent */
    bool was_closed; /* its connection, before the reply */
    Message lines;   /* of its reply so far, if that has several */
} Exchange;

static struct {
    Pattern ignored;
    bool are_binary, follow_echo;
    Exchange exchanges[MOST_CLIENTS];
    Buffer errors; /* the start of standard error since the latest request */
    int64_t asked, count;
    int64_t slowest; /* nanoseconds */
    bool have_failed, were_cut_off;
    bool may_say_farewell;
    int64_t banners, strays, farewells; /* counts of the messages that were no replies */
} replies;

static Error set_ignored(Words *arguments) { return pattern_compile(&replies.ignored, arguments); }
STEP("ignore-pattern", set_ignored, "wanted:text exception:text?");

static Error expect_binary(Words *arguments) {
    (void)arguments;
    replies.are_binary = true;
    return NULL;
}
STEP("binary-replies", expect_binary, "");

static Error expect_echo(Words *arguments) {
    (void)arguments;
    replies.follow_echo = true;
    return NULL;
}
STEP("skip-echo", expect_echo, "");

bool replies_are_awaited(int client) { return replies.exchanges[client].state == AWAITED; }
bool replies_have_failed(void) { return replies.have_failed; }
bool replies_were_cut_off(void) { return replies.were_cut_off; }
bool replies_were_asked_for(void) { return replies.asked && !streams_route()->has_one_request; }
int64_t replies_count(void) { return replies.count; }
int64_t replies_slowest(void) { return replies.slowest; }
bool replies_have_stray(void) { return replies.strays > 0; }
void replies_report(void) { put_number(event("banner"), replies.banners); }

bool replies_have_come(void) {
    for (int i = 0; i < clients_count() && !replies.have_failed; i++)
        if (replies_are_awaited(i)) return false;
    return true;
}

/* A message cannot answer a request that is still on its way. */
bool replies_may_come(int client) {
    return readiness_is_reached() && replies_are_awaited(client) && client_request_was_read(client);
}

bool replies_have_begun(int client) {
    const Route *route = streams_route();
    if (route->reply_has_begun && route->reply_has_begun()) return true;
    const Message *unfinished = &streams_reply_reader(client)->message;
    return unfinished->arrival.first || replies.exchanges[client].lines.arrival.first;
}

void replies_ask(int client, Words request) {
    Exchange *exchange = &replies.exchanges[client];
    /* What it has printed already, such as a prompt, is not the reply's first byte. */
    streams_reply_reader(client)->message.arrival = (Arrival){0};
    message_clear(&exchange->lines);
    replies.errors.size = 0;
    exchange->number = replies.asked++;
    exchange->state = AWAITED;
    exchange->was_closed = false;
    exchange->may_echo = true;
    exchange->asked_at = client_send(client, request);
}

void replies_note_stderr(Words data) {
    if (replies.errors.size < ENOUGH_STDERR)
        buffer_add(&replies.errors, data.data, smaller(data.size, ENOUGH_STDERR));
}

/* Says how far the subject got with a request. */
static void report_unanswered(int client) {
    Exchange *exchange = &replies.exchanges[client];
    Words part = words_of(&streams_reply_reader(client)->message.text);
    if (!part.size) part = words_of(&exchange->lines.text);
    if (part.size > ENOUGH_OF_A_PART) skip_bytes(&part, part.size - ENOUGH_OF_A_PART);
    Buffer *words = event("unanswered");
    put_number(words, exchange->number);
    put_number(words, replies_have_begun(client));
    put_number(words, exchange->was_closed);
    put_bytes(words, part.data, part.size);
    exchange->state = GIVEN_UP;
}

void replies_give_up(void) {
    for (int i = 0; i < clients_count(); i++) {
        if (replies_are_awaited(i)) report_unanswered(i);
        replies_note_leftover(i);
    }
}

static void fail(int client, const char *problem) {
    if (replies_are_awaited(client)) report_unanswered(client);
    if (!replies.have_failed) put_text(event("bad-reply"), problem);
    replies.have_failed = true;
}

void replies_reject(const char *problem) { fail(FIRST_CLIENT, problem); }

void replies_note_close(int client, bool has_begun, bool is_failure) {
    replies.exchanges[client].was_closed = true;
    if (!is_failure) return;
    replies.were_cut_off = true;
    fail(client, has_begun ? "closed the connection in the middle of its reply"
                           : "closed the connection with no reply");
}

/* `has_stderr` sends standard error with it, which may say why a reply is empty. */
static void report_reply(Exchange *exchange, const Message *reply, bool has_stderr, int64_t time) {
    exchange->state = ANSWERED;
    if (reply->is_overlong) {
        event("overlong");
        replies.have_failed = true;
        return;
    }
    const Arrival *arrival = &reply->arrival;
    Spent spent = clients_count() > 1 ? timing_spent_lately() : timing_spent();
    Buffer *words = event("reply");
    put_number(words, exchange->number);
    put_number(words, exchange->asked_at);
    put_number(words, arrival->first ? arrival->first : time);
    put_number(words, arrival->first_of_text ? arrival->first_of_text : time);
    put_number(words, time);
    put_number(words, arrival->first ? larger(arrival->longest_gap, time - arrival->last) : 0);
    put_number(words, reply->status);
    put_number(words, reply->is_error);
    put_number(words, replies.are_binary);
    put_bytes(words, reply->text.data, reply->text.size);
    put_bytes(words, replies.errors.data, has_stderr ? replies.errors.size : 0);
    timing_put(words, spent);
}

void replies_accept(const Message *reply, bool has_stderr, int64_t asked, int64_t answered) {
    Exchange *exchange = &replies.exchanges[FIRST_CLIENT];
    exchange->asked_at = asked;
    report_reply(exchange, reply, has_stderr, answered);
}

static void accept_reply(int client, const Message *reply, bool has_stderr, int64_t time) {
    Exchange *exchange = &replies.exchanges[client];
    replies.count++;
    replies.slowest = larger(replies.slowest, time - exchange->asked_at);
    report_reply(exchange, reply, has_stderr, time);
    if (streams_route()->connection == PER_REQUEST && !reply->is_last) client_hang_up(client);
}

/* `last_line` may be NULL. */
static void end_lines(int client, const Message *last_line, int64_t time) {
    Message *lines = &replies.exchanges[client].lines;
    time = larger(time, lines->arrival.last); /* a prompt on another stream may be read first */
    /* Before its prompt, a shell's standard error is as much its reply as its output is. */
    bool has_stderr = !lines->text.size || streams_route()->reply_stream == STDOUT;
    if (last_line) message_add_line(lines, last_line);
    if (lines->text.size) lines->text.size--; /* the last newline */
    accept_reply(client, lines, has_stderr, time);
}

static void note_unasked(const Buffer *text) {
    if (!replies.count) {
        replies.banners += readiness_is_reached();
        return;
    }
    int64_t *count = replies.may_say_farewell ? &replies.farewells : &replies.strays;
    if (++*count > MOST_STRAYS) return;
    Buffer *words = event("stray");
    put_bytes(words, text->data, smaller(text->size, LONGEST_STRAY));
    put_number(words, replies.may_say_farewell);
}

void replies_note_leftover(int client) {
    Buffer *text = &streams_reply_reader(client)->message.text;
    bool is_framed = streams_framing() != &line_framing;
    if (!is_framed || !text->size || replies.exchanges[client].state != ANSWERED) return;
    note_unasked(text);
    text->size = 0;
}

void replies_allow_farewell(void) {
    for (int i = 0; i < clients_count(); i++) replies_note_leftover(i);
    replies.may_say_farewell = true;
}

void replies_note_prompt(int client, const Message *prompt, bool is_on_reply_stream) {
    if (replies_may_come(client))
        end_lines(client, is_on_reply_stream ? prompt : NULL, prompt->arrival.last);
    else if (is_on_reply_stream || !replies.count)
        note_unasked(&prompt->text);
}

static bool has_several_lines(void) {
    return reply_end_is_set() && streams_framing() == &line_framing;
}

/* Whether it is the first line since the request, and repeats that. */
static bool take_as_echo(int client, Words line) {
    Exchange *exchange = &replies.exchanges[client];
    if (!exchange->may_echo || streams_framing() != &line_framing) return false;
    exchange->may_echo = false;
    Words request = client_request(client);
    while (request.size && memchr("\r\n", request.data[request.size - 1], 2)) request.size--;
    while (line.size && line.data[line.size - 1] == '\r') line.size--;
    return line.size && line.size == request.size && !memcmp(line.data, request.data, line.size);
}

static void note_answer(int client, const Message *message, bool is_last_line, int64_t time) {
    bool is_echo = take_as_echo(client, words_of(&message->text));
    if (is_echo && replies.follow_echo) return;
    Message *lines = &replies.exchanges[client].lines;
    if (!has_several_lines()) {
        accept_reply(client, message, false, time);
    } else if (is_last_line || lines->is_overlong) {
        end_lines(client, message, time);
    } else {
        message_add_line(lines, message);
        if (is_echo)
            lines->arrival = (Arrival){0}; /* a line editor's would pass for a first byte */
    }
}

static void note_surplus(int client, const Message *message) {
    bool is_blank_line = has_several_lines() && !message->text.size;
    if (message->status && !message->is_error)
        fail(client, "sent a response that answers no request");
    else if (message->status != REQUEST_TIMEOUT && !is_blank_line)
        note_unasked(&message->text);
}

static const char *problem_in(const Message *message) {
    if (message->problem || message->is_error || message->is_overlong) return message->problem;
    bool lacks_end = message->is_event_stream && reply_end_is_set() && !message->was_left_early;
    return lacks_end ? "ended its stream with no event that matches `reply_end`" : NULL;
}

void replies_note_message(int client, const Message *message, int64_t time) {
    const Route *route = streams_route();
    /* Our own kill may have cut it off. */
    bool is_void = replies.exchanges[client].state == GIVEN_UP && message->status;
    if (replies.have_failed || is_void) return;
    if (problem_in(message)) {
        fail(client, problem_in(message));
        return;
    }
    Words text = words_of(&message->text);
    bool is_last_line = has_several_lines() && reply_end_matches(text);
    bool is_ignored = !message->status && pattern_matches(&replies.ignored, text);
    if (is_ignored && !(is_last_line && replies_may_come(client))) return;
    if (route->collect_message)
        route->collect_message(message);
    else if (replies_may_come(client))
        note_answer(client, message, is_last_line, time);
    else
        note_surplus(client, message);
}
