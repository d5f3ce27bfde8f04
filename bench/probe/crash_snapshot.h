/* The snapshot of a thread that has taken a fault signal, which is sent if that proves a crash. */
#pragma once
#include "tasks.h"

/* At the signal's stop, once `task->signals` has the fault. */
void crash_snapshot_take(const Task *task);
/* Comes just before the "crash" event. */
void crash_snapshot_send(const Task *task, const Signal *signal);
