/* A buffer of the probe's that the host writes to directly, where the board's RAM is a file on the
 * host. It needs no driver and no privilege, so it works on any kernel in QEMU.
 *
 * Each of its blocks begins with a mark: the host's key inverted, and the block's number. The host
 * finds the blocks by their marks, and writes only over a block whose mark it has just seen. */
#pragma once
#include "requests.h"

/* Once it is open, it stays until the probe ends. */
Request ram_window_open;
/* The first `size` bytes of it, or none if it is closed or not so large. */
Words ram_window_content(int64_t size);
/* Puts the marks back, so that the host may write again. */
void ram_window_mark(void);

/* files.c */
Request file_append_window, file_digest;
