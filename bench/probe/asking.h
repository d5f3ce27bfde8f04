/* What the steps that send requests share. */
#pragma once
#include "base.h"

/* Waits, within the timeout, for a condition that also holds once a reply has failed. Returns as a
 * step does. */
Error await_replies(bool (*condition)(void));
