/* Checks the content of a file on the target. */
#pragma once
#include "base.h"

/* `expected` is a SHA-256, in hexadecimal. A link is not followed. */
bool file_has_hash(const char *path, const char *expected);
