/* Layer 1 for any engine: standard input, one request as an argument,
 * or a daemon on a socket and a serial line. */
#pragma once

#include "lines.h"
#include "options.h"

/* Serves as the options say, and returns the exit status.
 * `longest_reply` bounds all of a reply's fields. */
int frontend_run(const Options *options, const LineServer *server, size_t longest_reply);

/* Reports on standard error what went wrong with `subject`, and returns the exit status. */
int frontend_fail(Error code, const char *subject);
