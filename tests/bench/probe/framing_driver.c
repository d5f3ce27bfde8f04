/* Runs the probe's framings alone, for the tests that build it with the sanitizers.
 *
 * Each word on standard input is a list: a step that selects a framing, a request, and the pieces
 * in which the replies come. The answer is a list of the messages that those hold. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "reply_end.h"
#include "step.h"
#include "streams.h"

extern const Step __start_steps[], __stop_steps[];
static const Framing *framing;

void streams_use_framing(const Framing *selected) { framing = selected; }
bool reply_end_matches(Words line) { return line.size == 3 && !memcmp(line.data, "END", 3); }

static void select_framing(Words words) {
    const char *name = take_text(&words);
    for (const Step *step = __start_steps; step < __stop_steps; step++)
        if (!strcmp(step->name, name)) step->run(&words);
}

/* Returns whether the probe would read on. */
static bool report(Buffer *answer, Message *message) {
    Buffer fields = {0};
    bool is_broken = message->problem || message->is_overlong;
    put_bytes(&fields, message->text.data, message->is_overlong ? 0 : message->text.size);
    put_number(&fields, message->status);
    put_number(&fields, message->is_error);
    put_number(&fields, message->is_last);
    put_text(&fields, message->is_overlong ? "overlong" : message->problem ?: "");
    put_bytes(answer, fields.data, fields.size);
    free(fields.data);
    bool goes_on = !is_broken && !message->was_left_early;
    message_clear(message);
    return goes_on;
}

/* From a block of just that size, so that a read past its end is caught. */
static bool feed(Buffer *answer, Message *message, Words piece) {
    char *copy = memcpy(malloc(piece.size), piece.data, piece.size);
    bool goes_on = true;
    for (Words data = {copy, piece.size}; data.size && goes_on;) {
        size_t before = data.size;
        bool is_whole = framing->extract(message, &data);
        if (data.size >= before) abort(); /* the probe would never get further */
        if (is_whole) goes_on = report(answer, message);
    }
    free(copy);
    return goes_on;
}

static void run_case(Words words, Buffer *answer) {
    Message message = {0};
    select_framing(take_word(&words));
    Words request = take_word(&words);
    if (framing->note_request) framing->note_request(&message, request);
    bool goes_on = true;
    while (words.size && goes_on) goes_on = feed(answer, &message, take_word(&words));
    if (goes_on && framing->is_whole_at_end && framing->is_whole_at_end(&message))
        report(answer, &message);
    free(message.text.data);
    free(message.state.data);
}

int main(void) {
    for (uint32_t size; fread(&size, sizeof size, 1, stdin) == 1;) {
        char *words = malloc(size + 1);
        if (fread(words, size + 1, 1, stdin) != 1) return 1;
        Buffer messages = {0}, answer = {0};
        run_case((Words){words, size}, &messages);
        put_bytes(&answer, messages.data, messages.size);
        write_all(STDOUT_FILENO, answer.data, answer.size);
        free(words);
        free(messages.data);
        free(answer.data);
    }
}
