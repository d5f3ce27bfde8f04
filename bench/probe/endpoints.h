/* Where a subject can be reached other than through pipes: a terminal, a socket, a file that says
 * it is ready. */
#pragma once
#include "base.h"

/* A raw pseudo-terminal. */
Error raw_pty_open(int *ours, int *theirs);
/* The same, with a link to it for the subject to open. */
Error serial_open(const char *link, int *ours, int *theirs);

/* Each refuses a file or a listener that is there already, since it would pass for the subject's.
 */
Error endpoints_expect_file(Words *arguments);
/* A path, or a TCP port of 127.0.0.1. */
Error endpoints_expect_socket(Words *arguments);
bool endpoints_are_expected(void);
/* Whether the file exists and the socket accepts. `connection` is then that to the socket, or -1.
 */
bool endpoints_are_up(int *connection);
/* For a connection that lasts the run. It will end in a reset, which leaves the port free for the
 * next run at once. */
int endpoints_keep(int connection);
/* Removes what a subject that was killed could not. */
void endpoints_remove(void);
