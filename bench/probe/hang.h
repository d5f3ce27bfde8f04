/* A snapshot of every thread of a subject that has missed a deadline. */
#pragma once
#include <stdbool.h>

/* It has missed one. Stopping a thread can cut its system call short, so nothing is done yet. */
void hang_note(void);
bool hang_is_noted(void);
/* Takes the snapshot, and forgets the note. */
void hang_report(void);
