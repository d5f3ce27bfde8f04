/* The subject's standard streams, and all that is polled for it: those, and its clients'
 * connections. */
#pragma once
#include <poll.h>

#include "clients.h"
#include "route.h"

enum { MOST_STREAM_FDS = 2 + 2 * MOST_CLIENTS };

void streams_use_route(const Route *route);
void streams_use_framing(const Framing *framing);
/* The first client's: a non-blocking descriptor, which is closed when it reaches its end. */
void streams_use_channel(int fd);
const Route *streams_route(void);
const Framing *streams_framing(void);
/* What reads that client's replies. */
Reader *streams_reply_reader(int client);
/* Makes the three standard streams for a new process. An end that could not be made is -1. */
Error streams_open(int child_ends[3]);

/* Our end of its standard input, or -1. */
int streams_input(void);
/* The bytes that wait there. */
int streams_unread_input(void);
void streams_end_input(void);
/* The same, as a step towards stopping it. Connections that would be made again are closed too. */
void streams_close_input(void);
bool streams_input_is_closed(void);
/* These two are of a file that the subject has open. */
bool streams_is_stdin(const struct stat *file);
bool streams_may_be_channel(const struct stat *file);

/* What to poll for, and then what to do about it. The first returns how many entries it filled. */
size_t streams_prepare(struct pollfd fds[MOST_STREAM_FDS]);
void streams_service(const struct pollfd fds[MOST_STREAM_FDS]);
/* `patience`, or less if something must be looked at again soon. */
int64_t streams_limit_patience(int64_t patience);
/* Reads whatever has been written so far. */
void streams_drain(void);
/* The same, of standard output alone. */
void streams_drain_replies(void);
