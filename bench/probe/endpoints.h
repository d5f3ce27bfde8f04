/* The file and the socket whose appearance shows that the subject is ready. */
#pragma once
#include "base.h"

bool endpoints_are_expected(void);
/* Whether the file exists and the socket accepts. `connection` is then the one that the socket
 * accepted, or -1 if none is expected. */
bool endpoints_are_up(int *connection);
/* A new non-blocking connection to the expected socket, or -1. */
int endpoints_connect(void);
/* The same, without waiting for it to be accepted. */
int endpoints_begin_connecting(void);
/* Whether a port is expected, and the target's loopback interface is down. */
bool endpoints_lack_loopback(void);
/* Removes what a subject that was killed could not. */
void endpoints_remove(void);
