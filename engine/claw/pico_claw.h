/* pico-claw as a library: a request in; the three best intents, a reply and values out.
 * It makes no system call and keeps all its state in your arena. See docs/library.md.
 * Each function that returns an int returns a code from docs/error-codes.md, or 0 for success. */
#ifndef PICO_CLAW_H
#define PICO_CLAW_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    PICO_CLAW_OUT_OF_SCOPE = 0x0B01,
    PICO_CLAW_VALUE_MISSING = 0x0B02,
    PICO_CLAW_ALIGN = 16, /* of the model and of the arena, in bytes */
    PICO_CLAW_TOP = 3,
    PICO_CLAW_MAX_VALUES = 16,
    /* In characters, of up to four bytes each. */
    PICO_CLAW_MAX_REQUEST = 128,
    PICO_CLAW_MAX_REPLY = 256, /* before its values are filled in */
    PICO_CLAW_MAX_NAME = 64
};

/* An open model. It lies in its arena, needs no closing, and serves one thread at a time. */
typedef struct PicoClaw PicoClaw;

/* A part of the request, as it was typed. All strings here are UTF-8, and end in NUL. */
typedef struct {
    char name[4 * PICO_CLAW_MAX_NAME + 1];
    char text[4 * PICO_CLAW_MAX_REQUEST + 1];
} PicoClawValue;

/* The best intent is first; places past the last one are empty. */
typedef struct {
    char intents[PICO_CLAW_TOP][4 * PICO_CLAW_MAX_NAME + 1];
    char reply[4 * (PICO_CLAW_MAX_REPLY + 2 * PICO_CLAW_MAX_REQUEST) + 1];
    int value_count;
    PicoClawValue values[PICO_CLAW_MAX_VALUES]; /* in the order of the request */
} PicoClawAnswer;

/* How large an arena the model needs. `model` is the content of a .pcla file. */
int pico_claw_arena_size(const void *model, size_t size, size_t *needed);

/* Checks the whole model. It is used in place, so it and the arena must outlive `*claw`. */
int pico_claw_open(PicoClaw **claw, const void *model, size_t size, void *arena, size_t arena_size);

/* `text` is `size` bytes of UTF-8.
 * `answer` is filled after 0, PICO_CLAW_OUT_OF_SCOPE and PICO_CLAW_VALUE_MISSING. */
int pico_claw_run(PicoClaw *claw, const char *text, size_t size, PicoClawAnswer *answer);

/* What a code means, in English. */
const char *pico_claw_message(int code);

#ifdef __cplusplus
}
#endif
#endif
