/* What is kept of each stream for the logs: its start, its end and its size. */
#pragma once
#include "route.h"

/* How much of the start of each to keep. */
void output_log_keep(size_t size);
void output_log_add(Stream stream, Words data);
/* A request is about to be sent. */
void output_log_mark_request(void);
/* The bytes that each stream has carried so far. */
void output_log_totals(int64_t printed[OUTPUTS]);
void output_log_report(void);
/* Drops what was kept, so that the next report has only what came since. The totals stay. */
void output_log_forget(void);
