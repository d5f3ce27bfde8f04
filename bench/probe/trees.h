/* Copying and removing whole folders. Neither follows a link or enters another file system. */
#pragma once
#include <sys/types.h>

#include "base.h"

/* musl's nftw goes no deeper than the descriptors that it may hold, and does not say so. */
enum { DEEPEST_WALK = 256 };

/* Copies what is in one folder into another, which exists. Returns false, with errno set, if some
 * of it could not be copied. */
bool trees_copy(const char *from, const char *to);
/* Copies only the first `most` sub-folders, with nothing in them. */
void trees_copy_folders(const char *from, const char *to, int most);
/* Removes a file or a folder, whatever the subject did to its modes. */
void trees_remove(int parent, const char *name);
