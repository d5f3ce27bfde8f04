/* pico-cnn with no operating system. As the Linux program does, it prints READY, and answers each
 * line of hex with a code, the best class and the output in hex. At the end of the input it logs
 * what the runs cost. docs/microcontroller.md says how to build and run it. */
#include <stdbool.h>

#include "board.h"
#include "model.h" /* written by `clawtool export cnn` */
#include "pico_cnn.h"

enum { EMPTY = 0x0A03, TOO_LONG = 0x0A01, NOT_HEX = 0x0A10, TOO_SHORT = 0x0A11 };

static _Alignas(PICO_CNN_ALIGN) uint8_t arena[MODEL_ARENA_SIZE];

static void print_number(Console console, uint32_t value, const char *digits, uint32_t base,
                         int width) {
    char text[sizeof "4294967295"], *first = text + sizeof text - 1;
    *first = 0;
    for (; value || width > 0; value /= base, width--) *--first = digits[value % base];
    console_write(console, first);
}

static void print_decimal(Console console, uint32_t value) {
    print_number(console, value, "0123456789", 10, 1);
}

static void print_error(Console console, int code) {
    print_number(console, (uint32_t)code, "0123456789ABCDEF", 16, 4);
    console_write(console, "\t\t");
    console_write(console, pico_cnn_message(code));
    console_write(console, "\n");
}

static void print_answer(const PicoCnnAnswer *answer) {
    console_write(CONSOLE_OUTPUT, "0000\t");
    print_decimal(CONSOLE_OUTPUT, answer->best);
    console_write(CONSOLE_OUTPUT, "\t");
    for (size_t i = 0; i < answer->size; i++)
        print_number(CONSOLE_OUTPUT, (uint8_t)answer->output[i], "0123456789abcdef", 16, 2);
    console_write(CONSOLE_OUTPUT, "\n");
}

static void log_figure(const char *name, uint32_t value) {
    console_write(CONSOLE_LOG, name);
    console_write(CONSOLE_LOG, ": ");
    print_decimal(CONSOLE_LOG, value);
    console_write(CONSOLE_LOG, "\n");
}

/* -1 for any other character. */
static int hex_value(int character) {
    if (character >= '0' && character <= '9') return character - '0';
    if (character >= 'a' && character <= 'f') return character - 'a' + 10;
    if (character >= 'A' && character <= 'F') return character - 'A' + 10;
    return -1;
}

/* Decodes the line that begins with `character` as it arrives, so it needs no buffer. */
static int read_input(int character, int8_t *input) {
    size_t digits = 0;
    bool all_hex = true;
    for (; character >= 0 && character != '\n'; character = console_read()) {
        if (character == '\r') continue;
        int value = hex_value(character);
        if (value < 0)
            all_hex = false;
        else if (digits < 2 * MODEL_INPUT_SIZE)
            input[digits / 2] = (int8_t)(digits % 2 ? input[digits / 2] | value : value << 4);
        digits++;
    }
    if (!digits) return EMPTY;
    if (digits > 2 * MODEL_INPUT_SIZE) return TOO_LONG;
    if (!all_hex) return NOT_HEX;
    return digits < 2 * MODEL_INPUT_SIZE ? TOO_SHORT : 0;
}

int main(void) {
    PicoCnn *cnn;
    int code = pico_cnn_open(&cnn, model_pcnn, sizeof model_pcnn, arena, sizeof arena);
    if (code) {
        print_error(CONSOLE_LOG, code);
        return 1;
    }
    console_write(CONSOLE_OUTPUT, "READY\n");

    int8_t *input = pico_cnn_input(cnn);
    uint32_t most_ticks = 0;
    for (int first; (first = console_read()) >= 0;) {
        PicoCnnAnswer answer;
        code = read_input(first, input);
        if (!code) {
            ticks_start();
            code = pico_cnn_run(cnn, input, MODEL_INPUT_SIZE, &answer);
            uint32_t ticks = ticks_stop();
            if (ticks > most_ticks) most_ticks = ticks;
        }
        if (code)
            print_error(CONSOLE_OUTPUT, code);
        else
            print_answer(&answer);
    }
    log_figure("ticks of the longest run", most_ticks);
    log_figure("bytes of data and bss", static_ram());
    log_figure("bytes of stack", deepest_stack());
    return 0;
}
