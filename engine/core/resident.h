#pragma once

/* Touches the program's own code, data and stack, so that no request waits for a page fault. */
void make_resident(void);
