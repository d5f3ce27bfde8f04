/* Evidence that the subject met a fault. Each function does nothing until a step has said what to
 * watch. */
#pragma once
#include "registers.h"

/* exposure_file.c: which bytes of a file it read, mapped or copied, and whether it read its
 * standard input. */
void exposure_note_read(pid_t tid, const Registers *call);
void exposure_note_mapping(pid_t tid, const Registers *call);
void exposure_note_bus_error(pid_t tid, uintptr_t address);
void exposure_report_file(void);

/* exposure_folder.c: the most room that it used in a folder. It is noted whenever some may be about
 * to be given back. */
void exposure_note_room(void);
void exposure_report_folder(void);
