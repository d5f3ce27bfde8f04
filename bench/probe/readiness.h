/* When the subject is ready. That is when it has printed its ready line, and its file and socket
 * (endpoints.h) are there. With none of those set, it is at its first output. */
#pragma once
#include "base.h"

bool readiness_is_reached(void);
/* The same, after looking for the expected file and socket. */
bool readiness_check(void);
/* Whether it is ready by a sign that the script has set, and not just by printing something. */
bool readiness_was_signalled(void);
bool readiness_awaits_line(void);

void readiness_note_output(int64_t time);
/* Returns whether this is the ready line. */
bool readiness_note_line(Words line, int64_t time);
/* The same for one that has not ended, such as a prompt. Its last `added` bytes are new. */
bool readiness_note_unfinished_line(Words line, size_t added, int64_t time);
/* Nothing that is read from now on makes it ready. */
void readiness_give_up(void);
