/* A network that is ready to run. Its arena holds this, its layers, scratch space and tensors. */
#pragma once

#include "layers.h"
#include "pico_cnn.h"

struct PicoCnn {
    Plan plan;
    Layer *layers;
    Workspace workspace;
    int8_t *input; /* among the tensors: a run overwrites it */
    const int8_t *output;
};
