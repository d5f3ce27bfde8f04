/* The journal of changes to the board. An entry is written before its change is made, and is
 * replayed when the job ends or, if the probe died first, by the next probe. */
#pragma once
#include "base.h"

/* The journal lives in this file from now on; -1 for none. */
void undo_use(int fd);
/* On replay, `text` is written to the file. */
Error undo_later_write(const char *path, const char *text);
Error undo_later_remove_folder(const char *path);
/* A device of the device-mapper, by its name. */
Error undo_later_remove_mapped_disk(const char *name);
/* Replays our own journal, newest entry first, and empties it. */
void undo_now(void);
/* The same for the journal of a dead probe. */
void undo_replay(int fd);
