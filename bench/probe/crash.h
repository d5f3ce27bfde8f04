/* Deaths by signal: which signal, why, and at what address. */
#pragma once
#include <sys/types.h>

#include "base.h"

typedef struct {
    int number, code;
    uintptr_t address;
} Signal;

void crash_start(void);
/* A signal is about to be delivered to the thread. It may yet be handled, so it is only remembered. */
void crash_note(pid_t tid, Signal *last);
/* The thread is dying of signal `number`, and its mappings can still be read. */
void crash_locate(pid_t tid, int number, const Signal *last);
/* A thread has died of signal `number`. */
void crash_report(int number, bool is_root);
/* What the kernel has logged since `crash_start`, if we may read that. */
void crash_report_kernel(void);
