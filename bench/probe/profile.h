/* Takes a profile of a part of the run. Until the step "profile", all of these do nothing. */
#pragma once
#include "base.h"

/* To poll, or -1. */
int profile_fd(void);
/* Takes in the samples that are waiting. */
void profile_service(void);
/* Whether there is a profile to take, and its part of the run is still to come. */
bool profile_is_waiting(void);
void profile_begin(void);
void profile_end(void);
