/* A folder beside the work folder, which lasts as long as the probe does.
 *
 * A board's probe serves many scenarios, each with a new work folder. A root is kept here, so that
 * it is unpacked once for all of them. */
#pragma once
#include "base.h"

/* Says that the work folder is in `parent`. The shelf there is removed when the probe exits. */
void shelf_place_in(const char *parent);
/* Removes this entry of a folder if it is the shelf of a probe that died. */
void shelf_sweep(int parent, const char *name);
