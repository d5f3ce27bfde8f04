/* Evidence that the subject met a fault: which bytes of a file it read, mapped or copied, and the
 * room that it used. */
#pragma once
#include "registers.h"

Error exposure_watch_file(Words *arguments);
/* Reports whether it reads its standard input. */
Error exposure_watch_input(Words *arguments);
Error exposure_watch_folder(Words *arguments);
/* The watched file is cut to this size as soon as more of it is mapped. A touch of the rest then
 * shows, as SIGBUS. */
Error exposure_cut_when_mapped(Words *arguments);
/* The watched file is about to be damaged from this offset on. Reports whether that part is mapped,
 * and copied. */
Error exposure_strike(Words *arguments);

void exposure_note_read(pid_t tid, const Registers *call);
void exposure_note_mapping(pid_t tid, const Registers *call);
void exposure_note_bus_error(pid_t tid, uintptr_t address);
/* Room in the watched folder may be about to be given back. */
void exposure_note_room(void);
void exposure_report(void);
