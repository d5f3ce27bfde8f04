/* A mount namespace of this process's own, so that what it mounts goes when it does. */
#pragma once
#include "base.h"

/* Without root, it tries a user namespace too. */
Error enter_private_mounts(void);
