/* A memory cgroup, of either version, that holds the subject's tree and nothing else. */
#pragma once
#include "base.h"

Error cap_make(Words *arguments);
/* Moves the calling process in. False if there is no cap or that failed. */
bool cap_enter(void);
