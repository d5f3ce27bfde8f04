/* Opens what the subject has left, without being led elsewhere by a link that it made. */
#pragma once
#include "base.h"

/* Opens a file or a folder to read, and does not block on a FIFO. It fails with ELOOP if any part
 * of a relative path is a symbolic link, or the last part of an absolute one. */
int open_beneath(int folder, const char *path);
