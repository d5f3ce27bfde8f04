/* The system call in which a thread sleeps. */
#pragma once
#include "registers.h"

/* Its number, which is -1 if that is not known, and its arguments. */
Registers sleeping_call(pid_t tid);
/* If some numbers are not known yet, sleeps until they can be, and returns true. */
bool sleeping_call_await_answers(void);
