/* For a profile: the cycles and instructions of each block of user code, and the kernel's total. */
#pragma once
#include "qemu.h"

/* `log` is the file to which the counts are added. */
bool block_counts_set_up(const char *log);
/* Asks to hear whenever the block runs. It must be the first to ask. */
void block_counts_watch(QemuBlock *block);
void block_counts_begin(void);
/* Stops counting, and logs the counts. */
void block_counts_end(void);
