/* The command line that every engine has. */
#pragma once

#include <termios.h>

#include "error.h"

#define OPTIONS_USAGE "[--ask REQUEST | [--socket PATH] [--serial DEVICE [--baud 115200]]]"

typedef struct {
    const char *model, *ask, *socket, *serial; /* NULL unless given */
    speed_t speed;
} Options;

/* `model_flag` is the option that names the model file, such as "--weights". */
Error options_parse(Options *options, const char *model_flag, int count, char **arguments);
