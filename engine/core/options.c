#include "options.h"

#include <stdbool.h>
#include <string.h>

static Error parse_speed(const char *baud, speed_t *speed) {
    // clang-format off
#define RATE(number) {#number, B##number}
    // clang-format on
    static const struct {
        const char *baud;
        speed_t speed;
    } RATES[] = {RATE(1200),   RATE(2400),    RATE(4800),    RATE(9600),   RATE(19200),
                 RATE(38400),  RATE(57600),   RATE(115200),  RATE(230400), RATE(460800),
                 RATE(921600), RATE(1000000), RATE(1500000), RATE(3000000)};
#undef RATE
    for (size_t i = 0; i < sizeof RATES / sizeof *RATES; i++)
        if (!strcmp(baud, RATES[i].baud)) {
            *speed = RATES[i].speed;
            return OK;
        }
    return E_USAGE;
}

Error options_parse(Options *options, const char *model_flag, int count, char **arguments) {
    *options = (Options){0};
    const char *baud = NULL;
    for (int i = 1; i < count; i += 2) {
        const char *flag = arguments[i];
        const char **value = NULL;
        if (!strcmp(flag, model_flag))
            value = &options->model;
        else if (!strcmp(flag, "--ask"))
            value = &options->ask;
        else if (!strcmp(flag, "--socket"))
            value = &options->socket;
        else if (!strcmp(flag, "--serial"))
            value = &options->serial;
        else if (!strcmp(flag, "--baud"))
            value = &baud;
        if (!value || *value || i + 1 == count) return E_USAGE;
        *value = arguments[i + 1];
    }
    bool daemon = options->socket || options->serial;
    if (!options->model || (options->ask && daemon) || (baud && !options->serial)) return E_USAGE;
    return parse_speed(baud ? baud : "115200", &options->speed);
}
