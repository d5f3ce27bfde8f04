/* The supervisor: carries out a list of steps against the subject. docs/probe.md lists steps and events. */
#pragma once
#include "base.h"

void script_run(Words steps, int event_fd);
