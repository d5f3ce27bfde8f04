/* user CLAW_MODEL CNN_MODEL REQUEST INPUT_FILE: a program of a user's, with both libraries in it.
 * It prints a line of "name result" for each thing that it tries. It is C, and C++ as well. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pico_claw.h"
#include "pico_cnn.h"

#ifdef __cplusplus
extern "C" {
#endif
/* The engines have functions of these names too. */
void tokenize(void) { abort(); }
void encode(void) { abort(); }
void clamp(void) { abort(); }
void layer_run(void) { abort(); }
void error_message(void) { abort(); }
#ifdef __cplusplus
}
#endif

typedef struct {
    char *bytes;
    size_t size;
} Block;

/* Dirty, and aligned no better than the libraries ask. */
static Block allocate(size_t size) {
    void *memory;
    if (posix_memalign(&memory, 64, size + 16)) abort();
    memset(memory, 0xA5, size + 16);
    Block block = {(char *)memory + 16, size};
    return block;
}

static Block read_file(const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file || fseek(file, 0, SEEK_END)) abort();
    Block block = allocate((size_t)ftell(file));
    rewind(file);
    if (fread(block.bytes, 1, block.size, file) != block.size || fclose(file)) abort();
    return block;
}

static Block copy_at(Block block, size_t offset) {
    Block copy = {allocate(block.size + offset).bytes + offset, block.size};
    memcpy(copy.bytes, block.bytes, block.size);
    return copy;
}

static Block part(Block block, size_t size) {
    block.size = size;
    return block;
}

static int open_claw(Block model, Block arena) {
    PicoClaw *claw;
    return pico_claw_open(&claw, model.bytes, model.size, arena.bytes, arena.size);
}

static int open_cnn(Block model, Block arena) {
    PicoCnn *cnn;
    return pico_cnn_open(&cnn, model.bytes, model.size, arena.bytes, arena.size);
}

static void make_mistakes(const char *name, int (*open_it)(Block, Block), Block model, Block other,
                          size_t needed) {
    Block arena = allocate(needed), damaged = copy_at(model, 0), nothing = {NULL, 0};
    damaged.bytes[model.size / 2] ^= 1;
    printf("%s-small-arena %04X\n", name, open_it(model, part(arena, needed - 1)));
    printf("%s-tiny-arena %04X\n", name, open_it(model, allocate(1)));
    printf("%s-no-arena %04X\n", name, open_it(model, part(nothing, needed)));
    printf("%s-misaligned-arena %04X\n", name, open_it(model, copy_at(arena, 8)));
    printf("%s-misaligned-model %04X\n", name, open_it(copy_at(model, 8), arena));
    printf("%s-no-model %04X\n", name, open_it(nothing, arena));
    printf("%s-short-model %04X\n", name, open_it(part(model, model.size - 8), arena));
    printf("%s-damaged-model %04X\n", name, open_it(damaged, arena));
    printf("%s-other-model %04X\n", name, open_it(other, arena));
}

static void try_claw(Block model, Block other, const char *request) {
    size_t needed;
    PicoClaw *first, *second;
    PicoClawAnswer answer;
    if (pico_claw_arena_size(model.bytes, model.size, &needed)) abort();
    Block spare = allocate(needed);
    if (pico_claw_open(&first, model.bytes, model.size, allocate(needed).bytes, needed) ||
        pico_claw_open(&second, model.bytes, model.size, spare.bytes, needed))
        abort();
    printf("claw-empty %s\n", pico_claw_message(pico_claw_run(second, "", 0, &answer)));
    memset(spare.bytes, 0xFF, needed); /* the first must owe nothing to the second */
    int code = pico_claw_run(first, request, strlen(request), &answer);
    printf("claw %04X\t%s\t%s\t%s\t%s\n", code, answer.intents[0], answer.reply, answer.intents[1],
           answer.intents[2]);
    make_mistakes("claw", open_claw, model, other, needed);
}

static void try_cnn(Block model, Block other, Block input) {
    size_t needed;
    PicoCnn *first, *second;
    PicoCnnAnswer answer, unused;
    const int8_t *values = (const int8_t *)input.bytes;
    if (pico_cnn_arena_size(model.bytes, model.size, &needed) ||
        pico_cnn_open(&first, model.bytes, model.size, allocate(needed).bytes, needed) ||
        pico_cnn_open(&second, model.bytes, model.size, allocate(needed).bytes, needed) ||
        pico_cnn_run(first, values, input.size, &answer) ||
        pico_cnn_run(second, pico_cnn_input(second), pico_cnn_input_size(second), &unused))
        abort();
    printf("cnn 0000\t%zu\t", answer.best);
    for (size_t i = 0; i < answer.size; i++) printf("%02x", (uint8_t)answer.output[i]);
    printf("\ncnn-arena %zu\n", needed);
    printf("cnn-short-input %04X\n", pico_cnn_run(first, values, input.size - 1, &unused));
    printf("cnn-long-input %04X\n", pico_cnn_run(first, values, input.size + 1, &unused));
    make_mistakes("cnn", open_cnn, model, other, needed);
}

int main(int count, char **arguments) {
    if (count != 5) return 2;
    Block claw = read_file(arguments[1]), cnn = read_file(arguments[2]);
    try_claw(claw, cnn, arguments[3]);
    try_cnn(cnn, claw, read_file(arguments[4]));
    return 0;
}
