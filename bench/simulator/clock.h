/* The board's clock: the core's cycles, the time of its storage, and the time that it slept. */
#pragma once
#include <stdbool.h>

#include "simulator_call.h"

/* `log` is the file to which stamps are added. */
bool clock_set_up(double hertz, const char *log);
/* The core has stopped to wait for an interrupt. */
void clock_note_sleep(void);
bool clock_is_stopped(void);
/* Whether the guest is reading its own clock, in order to ask for the board's. */
bool clock_is_being_read(void);
void clock_answer(SimulatorCall *call);
