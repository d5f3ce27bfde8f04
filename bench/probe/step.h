/* How a step of a script is declared. A step is a function, followed in the same file by
 *
 *   STEP("truncate", truncate_file, "path:text");
 *
 * which gives its name and its fields, in the notation of messages.h. Nothing else lists it. */
#pragma once
#include "base.h"

/* One entry of the table of steps. */
typedef struct {
    const char *name;
    /* Runs in the supervisor, with arguments that have been checked against `fields`. Returns NULL
     * to go on, STOP if an event has said why the script ends, or else a fault of the bench's. */
    Error (*run)(Words *arguments);
    const char *fields;
} Step;

/* The linker gathers the section into one array, which script.c searches. `aligned` keeps a
 * compiler from padding its entries. */
#define IN_STEP_TABLE __attribute__((section("steps"), used, retain, aligned(sizeof(void *))))
#define STEP(name, function, fields)                                                               \
    static const Step step_##function IN_STEP_TABLE = {name, function, fields}
