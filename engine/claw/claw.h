/* Layer 2's face to every front end: a request in, the three best intents and a reply out. */
#pragma once

#include "../core/utf8.h"
#include "encoder.h"

enum { MAX_REQUEST = 128, MAX_REPLY = 256, MAX_NAME = 64 }; /* in characters */
enum { TOP = 3 };

typedef struct {
    Model model;
    Pool pool;
    Workspace workspace;
} Claw;

/* Copies, so that a front end never reads the mapping. Names past the model's intents are empty. */
typedef struct {
    char intents[TOP][MAX_NAME * UTF8_MAX_BYTES + 1];
    char reply[MAX_REPLY * UTF8_MAX_BYTES + 1];
} Answer;

Error claw_open(Claw *claw, const char *path);

/* `answer` is meaningful after OK and after E_OUT_OF_SCOPE. */
Error claw_answer(Claw *claw, Text request, Answer *answer);
