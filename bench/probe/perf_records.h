/* Turns the kernel's perf records into events that are small enough for the link. */
#pragma once
#include "perf_rings.h"

/* About one stack in `stride` is sent. The events keep within `budget` bytes: first by sending
 * fewer stacks, and at last by sending nothing more. */
void perf_records_begin(const Sampling *sampling, int64_t stride, int64_t budget);
/* Until then, samples are dropped. Programs and their mappings are always followed. */
void perf_records_want_samples(void);
void perf_records_take(const struct perf_event_header *record);
/* How many programs, processes and threads have started. */
int64_t perf_records_births(void);
/* Sends what is still held, and then the totals. */
void perf_records_end(bool was_ring_full);
