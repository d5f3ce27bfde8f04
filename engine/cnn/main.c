/* The pico-cnn library on a mapped model file, behind the core's front ends:
 * a line of hex int8 input in; its class and the hex int8 output out. */
#include <unistd.h>

#include "../core/frontend.h"
#include "../core/mapped.h"
#include "../core/pool.h"
#include "../core/resident.h"
#include "pico_cnn.h"

static const char USAGE[] = "usage: pico-cnn --model FILE.pcnn " OPTIONS_USAGE;

enum { NUMBER_SIZE = sizeof "4294967295" };

typedef struct {
    Mapped file;
    PicoCnn *cnn;
    PicoCnnAnswer answer;
    uint8_t *line;    /* the input in hex, with a carriage return */
    char *hex_output; /* with a NUL */
    size_t line_size, hex_output_size;
} Engine;

static Error open_model(void *context) {
    Engine *engine = context;
    const Mapped *file = &engine->file;
    size_t arena_size;
    void *arena, *text;
    TRY(pico_cnn_arena_size(file->bytes, file->size, &arena_size));
    TRY(map_resident(arena_size, &arena));
    TRY(pico_cnn_open(&engine->cnn, file->bytes, file->size, arena, arena_size));

    engine->line_size = 2 * pico_cnn_input_size(engine->cnn) + 1;
    engine->hex_output_size = 2 * pico_cnn_output_size(engine->cnn) + 1;
    size_t text_size = engine->line_size + engine->hex_output_size;
    if ((arena_size + text_size) / POOL_BLOCK > POOL_MAX_BLOCKS) return E_POOL;
    TRY(map_resident(text_size, &text));
    engine->line = text;
    engine->hex_output = (char *)text + engine->line_size;
    return OK;
}

static Error run_input(void *context) {
    Engine *engine = context;
    PicoCnn *cnn = engine->cnn;
    return pico_cnn_run(cnn, pico_cnn_input(cnn), pico_cnn_input_size(cnn), &engine->answer);
}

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
    Engine *engine = context;
    TRY(decode(request, size, pico_cnn_input(engine->cnn), pico_cnn_input_size(engine->cnn)));
    TRY(mapped_use(&engine->file, run_input, engine));

    PicoCnnAnswer answer = engine->answer;
    char *hex = engine->hex_output, *digit = number + sizeof number - 1;
    for (size_t i = 0; i < answer.size; i++) {
        uint8_t byte = (uint8_t)answer.output[i];
        hex[2 * i] = "0123456789abcdef"[byte >> 4];
        hex[2 * i + 1] = "0123456789abcdef"[byte & 15];
    }
    size_t best = answer.best;
    do {
        *--digit = (char)('0' + best % 10);
    } while (best /= 10);
    fields[0] = digit;
    fields[1] = hex;
    return OK;
}

int main(int count, char **arguments) {
    static Engine engine;
    Options options;
    if (options_parse(&options, "--model", count, arguments)) return frontend_fail(E_USAGE, USAGE);
    Error error = mapped_open(&engine.file, options.model);
    if (!error) error = mapped_use(&engine.file, open_model, &engine);
    if (error) return frontend_fail(error, options.model);
    LineServer server = {STDIN_FILENO,     STDOUT_FILENO, engine.line,
                         engine.line_size, answer_line,   &engine};
    return frontend_run(&options, &server, NUMBER_SIZE + engine.hex_output_size);
}
