/* Conditions that a job sets up around the subject. Each proves that it took effect, or says why it
 * could not. */
#pragma once
#include "base.h"

Error enter_private_mounts(void);

Error fault_evict(Words *paths);
Error fault_truncate(Words *arguments);
Error fault_corrupt(Words *arguments);
Error fault_tmpfs(Words *arguments);            /* tmpfs.c */
Error fault_bad_block(Words *arguments);        /* badblock.c */
Error fault_strict_alignment(Words *arguments); /* alignment.c */
