/* The subject's standard streams and its channel. This writes requests, reads output, keeps some of
 * that for the log, and passes each message on to readiness.c and replies.c. */
#pragma once
#include <poll.h>

#include "route.h"

enum { STREAM_FDS = OUTPUTS + 1 }; /* the last is where the request goes */

/* How much of the start of each output to keep for the log. Its end is kept as well. */
void streams_keep(size_t size);
void streams_use_route(const Route *route);
void streams_use_framing(const Framing *framing);
/* A non-blocking descriptor, which is closed when it reaches its end. */
void streams_use_channel(int fd);
const Route *streams_route(void);
/* Makes the three standard streams for a new process. An end that could not be made is -1. */
Error streams_open(int child_ends[3]);

/* The bytes that wait in its standard input. */
int streams_unread_input(void);
/* These two are of a file that the subject has open. */
bool streams_is_stdin(const struct stat *file);
bool streams_may_be_channel(const struct stat *file);

/* What to poll for, and then what to do about it. */
void streams_prepare(struct pollfd fds[STREAM_FDS]);
void streams_service(const struct pollfd fds[STREAM_FDS]);
/* Reads whatever has been written so far. */
void streams_drain(void);

/* Begins to write a request, which the host has framed already. Returns when it began. */
int64_t streams_send(Words request);
/* Whether the subject has read it. Only its newline may be left unread. */
bool streams_request_was_read(void);
void streams_close_input(void);
bool streams_input_is_closed(void);

/* The bytes that each stream has carried so far. */
void streams_totals(int64_t printed[OUTPUTS]);
void streams_report(void);
