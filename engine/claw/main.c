/* Layer 1: pico-claw behind the core's front ends. */
#include <unistd.h>

#include "../core/frontend.h"
#include "claw.h"

static const char USAGE[] = "usage: pico-claw --weights FILE.pcla " OPTIONS_USAGE;

static Error answer_line(void *claw, const uint8_t *request, size_t size,
                         const char *fields[LINES_MAX_FIELDS]) {
    static Answer answer;
    Error code = claw_answer(claw, (Text){request, size}, &answer);
    if (code == OK || code == E_OUT_OF_SCOPE) {
        fields[0] = answer.intents[0];
        fields[1] = answer.reply;
        for (int place = 1; place < TOP && answer.intents[place][0]; place++)
            fields[place + 1] = answer.intents[place];
    }
    return code;
}

int main(int count, char **arguments) {
    static Claw claw;
    static uint8_t line[MAX_REQUEST * UTF8_MAX_BYTES + 1];
    Options options;
    if (options_parse(&options, "--weights", count, arguments))
        return frontend_fail(E_USAGE, USAGE);
    Error error = claw_open(&claw, options.model);
    if (error) return frontend_fail(error, options.model);
    LineServer server = {STDIN_FILENO, STDOUT_FILENO, line, sizeof line, answer_line, &claw};
    return frontend_run(&options, &server, sizeof(Answer));
}
