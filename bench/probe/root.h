/* A subject's own root file system.
 *
 * It is a plain folder on the target, and no overlay: an overlay copies a file at its first write,
 * which would be timed as the subject's work, and would leave a mapping whole when a fault cuts the
 * file. root_restore.c puts back what a run has changed. */
#pragma once
#include "base.h"

/* These are in the root's folder, which is in the work folder or is linked there. _probe/roots.py
 * has them too. */
#define ROOT_TREE "tree"       /* what becomes / */
#define ROOT_LISTING "listing" /* what belongs in it */
#define ROOT_LACKING "lacking" /* a 1 or a 0 for each entry of the listing */
#define ROOT_SEAL "seal"       /* exists once the tree has been whole */
#define ROOT_ENTERED "entered" /* made by the first job that has run in it since */

/* Whether this job has entered a root. */
bool root_is_entered(void);
/* Whether an absolute path is in its tree, and not in something that is mounted there. */
bool root_holds(const char *path);
/* Whether it is that, or in the root's /tmp, /run or /dev/shm. The next deployment undoes a change
 * to any of them. */
bool root_restores(const char *path);
