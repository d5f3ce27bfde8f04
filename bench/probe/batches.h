/* The supervisor's side of an open job, whose steps come in batches. */
#pragma once
#include "base.h"

/* Serves the subject until the host sends the next batch. An empty one ends the job. */
Words batches_await(int fd);
/* Tells the host that the batch has been run, and how things stand. */
void batches_report_pause(void);
/* For that report: a step has just sent the subject a signal. */
void batches_note_signal(void);
