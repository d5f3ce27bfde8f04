/* The timers of a guest that has just been restored. */
#pragma once
#include "base.h"

/* QEMU does not save when a RISC-V core's timer is due, and Linux sets it again only for an earlier
 * time, so no sleep would ever end. This has each core set its timer. Elsewhere it does nothing. */
Error guest_timers_restart(void);
