/* A mount namespace of this process's own, so that what it mounts goes when it does. */
#pragma once
#include "base.h"

/* Without root, it tries a user namespace too. */
Error enter_private_mounts(void);
/* Whether that would work. */
bool may_mount(void);

typedef enum { MOUNTED, NOT_MOUNTED, NO_TMPFS } TmpfsResult;
/* If it is not mounted, errno says why. */
TmpfsResult mount_new_tmpfs(const char *place);
