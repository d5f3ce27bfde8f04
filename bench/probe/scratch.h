/* The /tmp, /run and /dev/shm of a subject's root.
 *
 * Each is a private folder inside the target's own, so that it takes memory where that would, and
 * lasts from one job to the next. It is named after the work folder, and goes when that does. */
#pragma once
#include <limits.h>

#include "base.h"

/* Gives the folder that stands in for `place`, which is one of those three. It begins as a copy of
 * `original`, if that is not NULL. `path` is "" if the target has nowhere for it. */
Error scratch_find(const char *place, const char *original, char path[PATH_MAX]);
/* Removes all those of a work folder. */
void scratch_remove(const char *workdir);
