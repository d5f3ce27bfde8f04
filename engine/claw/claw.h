/* Layer 2: an open model, and the way from a request to its answer. */
#pragma once

#include "encoder.h"
#include "pico_claw.h"

struct PicoClaw {
    Model model;
    Pool pool; /* the rest of the arena */
    Workspace workspace;
};

/* `answer` gets copies, so that a front end never reads the model.
 * It is meaningful after OK, E_OUT_OF_SCOPE and E_VALUE_MISSING. */
Error claw_answer(PicoClaw *claw, Text request, PicoClawAnswer *answer);
