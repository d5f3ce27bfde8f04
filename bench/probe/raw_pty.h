/* A pseudo-terminal that passes every byte on unchanged. */
#pragma once
#include "base.h"

/* Our end is the master, and does not block. */
Error raw_pty_open(int *ours, int *theirs);
