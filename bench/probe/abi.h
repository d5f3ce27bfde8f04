/* A kernel may run programs of more than one ABI. This tells which a process has, and whether the
 * probe can follow it. */
#pragma once
#include <sys/types.h>

#include "base.h"

typedef enum {
    ABI_NATIVE,  /* the probe's own */
    ABI_AARCH32, /* ARMv7 under an aarch64 probe */
    ABI_FOREIGN, /* any other, whose registers and calls the probe cannot read */
} Abi;

/* A process that does not say, as one that has ended, is taken to be native. */
Abi abi_of(pid_t tid);
/* The reason to give for a skip. */
Error abi_why_foreign(void);
