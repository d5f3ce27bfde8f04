/* pico-cnn as a library: an int8 tensor in, the best class and an int8 tensor out.
 * It makes no system call and keeps all its state in your arena. See docs/library.md.
 * Each function that returns an int returns a code from docs/error-codes.md, or 0 for success. */
#ifndef PICO_CNN_H
#define PICO_CNN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { PICO_CNN_ALIGN = 16 }; /* of the model and of the arena, in bytes */

/* An open model. It lies in its arena, needs no closing, and serves one thread at a time. */
typedef struct PicoCnn PicoCnn;

typedef struct {
    const int8_t *output; /* in the arena, until the next input is written or run */
    size_t size;
    size_t best; /* the index of the largest output; a tie goes to the earlier one */
} PicoCnnAnswer;

/* How large an arena the model needs, on any processor. `model` is the content of a .pcnn file. */
int pico_cnn_arena_size(const void *model, size_t size, size_t *needed);

/* Checks the whole model. It is used in place, so it and the arena must outlive `*cnn`. */
int pico_cnn_open(PicoCnn **cnn, const void *model, size_t size, void *arena, size_t arena_size);

size_t pico_cnn_input_size(const PicoCnn *cnn);
size_t pico_cnn_output_size(const PicoCnn *cnn);

/* The input's place in the arena. An input written there needs no copy, but a run overwrites it. */
int8_t *pico_cnn_input(PicoCnn *cnn);

/* `input` is `size` values, in the order height, width, channel. `answer` is filled after 0. */
int pico_cnn_run(PicoCnn *cnn, const int8_t *input, size_t size, PicoCnnAnswer *answer);

/* What a code means, in English. */
const char *pico_cnn_message(int code);

#ifdef __cplusplus
}
#endif
#endif
