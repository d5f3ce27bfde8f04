/* Layer 1: the pico-claw library on a mapped model file, behind the core's front ends. */
#include <string.h>
#include <unistd.h>

#include "../core/frontend.h"
#include "../core/utf8.h"
#include "mapped_claw.h"

static const char USAGE[] = "usage: pico-claw --weights FILE.pcla " OPTIONS_USAGE;

typedef struct {
    Mapped file;
    PicoClaw *claw;
    const char *request;
    size_t request_size;
    PicoClawAnswer answer;
    char pairs[PICO_CLAW_MAX_VALUES][sizeof(PicoClawValue)]; /* name=value */
} Engine;

enum { FIRST_VALUE_FIELD = 1 + PICO_CLAW_TOP };
_Static_assert(FIRST_VALUE_FIELD + PICO_CLAW_MAX_VALUES <= LINES_MAX_FIELDS, "every value fits");

static Error open_model(void *context) {
    Engine *engine = context;
    return claw_open_mapped(&engine->claw, &engine->file);
}

static Error run_request(void *context) {
    Engine *engine = context;
    return pico_claw_run(engine->claw, engine->request, engine->request_size, &engine->answer);
}

static Error answer_line(void *context, const uint8_t *request, size_t size,
                         const char *fields[LINES_MAX_FIELDS]) {
    Engine *engine = context;
    const PicoClawAnswer *answer = &engine->answer;
    engine->request = (const char *)request;
    engine->request_size = size;
    Error code = mapped_use(&engine->file, run_request, engine);
    if (code != OK && code != E_OUT_OF_SCOPE && code != E_VALUE_MISSING) return code;
    fields[0] = answer->intents[0];
    fields[1] = answer->reply;
    /* With fewer than three intents, empty fields keep the values in their usual place. */
    for (int place = 1; place < PICO_CLAW_TOP; place++)
        if (answer->intents[place][0] || answer->value_count)
            fields[place + 1] = answer->intents[place];
    for (int i = 0; i < answer->value_count; i++) {
        const PicoClawValue *value = &answer->values[i];
        stpcpy(stpcpy(stpcpy(engine->pairs[i], value->name), "="), value->text);
        fields[FIRST_VALUE_FIELD + i] = engine->pairs[i];
    }
    return code;
}

int main(int count, char **arguments) {
    static Engine engine;
    static uint8_t line[PICO_CLAW_MAX_REQUEST * UTF8_MAX_BYTES + 1];
    Options options;
    if (options_parse(&options, "--weights", count, arguments))
        return frontend_fail(E_USAGE, USAGE);
    Error error = mapped_open(&engine.file, options.model);
    if (!error) error = mapped_use(&engine.file, open_model, &engine);
    if (error) return frontend_fail(error, options.model);
    LineServer server = {STDIN_FILENO, STDOUT_FILENO, line, sizeof line, answer_line, &engine};
    return frontend_run(&options, &server, sizeof(PicoClawAnswer));
}
