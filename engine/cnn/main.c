/* pico-cnn: a line of hex int8 input in; its class and the hex int8 output out. */
#include <unistd.h>

#include "../core/frontend.h"
#include "cnn.h"

static const char USAGE[] = "usage: pico-cnn --model FILE.pcnn " OPTIONS_USAGE;

enum { NUMBER_SIZE = sizeof "4294967295" };

static size_t line_size(const Cnn *cnn) { return 2 * cnn->plan.input_size + 1; }

static Error decode(const uint8_t *text, size_t size, int8_t *values, size_t count) {
    enum { DIGIT = 0x100 };
#define AS(character, value) [character] = DIGIT | value
    // clang-format off
    static const uint16_t HEX[256] = {
        AS('0', 0),  AS('1', 1),  AS('2', 2),  AS('3', 3),  AS('4', 4),
        AS('5', 5),  AS('6', 6),  AS('7', 7),  AS('8', 8),  AS('9', 9),
        AS('a', 10), AS('b', 11), AS('c', 12), AS('d', 13), AS('e', 14), AS('f', 15),
        AS('A', 10), AS('B', 11), AS('C', 12), AS('D', 13), AS('E', 14), AS('F', 15),
    };
    // clang-format on
    if (!size) return E_EMPTY;
    if (size > 2 * count) return E_TOO_LONG;
    unsigned marks = DIGIT << 4 | DIGIT;
    if (size % 2 && !HEX[text[size - 1]]) return E_NOT_HEX;
#pragma GCC unroll 4
    for (size_t i = 0; i < size / 2; i++) {
        unsigned pair = (unsigned)HEX[text[2 * i]] << 4 | HEX[text[2 * i + 1]];
        marks &= pair;
        values[i] = (int8_t)pair;
    }
    Error result;
    if (marks != (DIGIT << 4 | DIGIT))
        result = E_NOT_HEX;
    else
        result = size < 2 * count ? E_TOO_SHORT : OK;
    return result;
}

static Error answer_line(void *context, const uint8_t *request, size_t size,
                         const char *fields[LINES_MAX_FIELDS]) {
    static char number[NUMBER_SIZE];
    Cnn *cnn = context;
    TRY(decode(request, size, cnn->input, cnn->plan.input_size));
    TRY(cnn_run(cnn));

    char *hex = (char *)cnn->text + line_size(cnn), *digit = number + sizeof number - 1;
    uint32_t best = 0; /* a tie goes to the earlier class */
    for (uint32_t i = 0; i < cnn->plan.output_size; i++) {
        uint8_t byte = (uint8_t)cnn->output[i];
        hex[2 * i] = "0123456789abcdef"[byte >> 4];
        hex[2 * i + 1] = "0123456789abcdef"[byte & 15];
        if (cnn->output[i] > cnn->output[best]) best = i;
    }
    do {
        *--digit = (char)('0' + best % 10);
    } while (best /= 10);
    fields[0] = digit;
    fields[1] = hex;
    return OK;
}

int main(int count, char **arguments) {
    static Cnn cnn;
    Options options;
    if (options_parse(&options, "--model", count, arguments)) return frontend_fail(E_USAGE, USAGE);
    Error error = cnn_open(&cnn, options.model);
    if (error) return frontend_fail(error, options.model);
    LineServer server = {STDIN_FILENO, STDOUT_FILENO, cnn.text, line_size(&cnn), answer_line, &cnn};
    return frontend_run(&options, &server, NUMBER_SIZE + 2 * cnn.plan.output_size + 1);
}
