/* What goes to and comes from the subject: readiness, requests and replies, and the log. */
#pragma once
#include <poll.h>
#include <sys/stat.h>

#include "base.h"

enum { STDOUT, STDERR, CHANNEL, OUTPUTS, STREAM_FDS = OUTPUTS + 1 };

/* How much of the start of each output to keep for the log. Its end is kept as well. */
void streams_keep(size_t size);
Error streams_set_ready(Words *pattern);
Error streams_set_ignore(Words *pattern);
/* Standard output will be a terminal. */
Error streams_use_terminal(Words *arguments);
/* Requests and replies will go over a serial line, or the expected socket, and not standard input
 * and output. */
Error streams_use_serial(Words *arguments);
Error streams_use_socket(Words *arguments);
/* A reply will be a 16-bit little-endian length and that many bytes, and not a line. */
Error streams_use_lengths(Words *arguments);
Error streams_open(int child_ends[3]);
/* Whether requests go to standard input. */
bool streams_use_stdin(void);
/* Of a file that the subject has open. */
bool streams_is_stdin(const struct stat *file);
bool streams_may_be_channel(const struct stat *file);

void streams_prepare(struct pollfd fds[STREAM_FDS]);
void streams_service(const struct pollfd fds[STREAM_FDS]);
/* Reads whatever has been written so far. */
void streams_drain(void);

bool streams_are_ready(void);
/* The same, after looking for the expected file and socket. */
bool streams_check_ready(void);
/* The host has framed the request already. */
void streams_ask(Words request);
bool streams_have_reply(void);
/* For a process that serves one request: its input ends after `request`, and all that it prints is
 * the reply. */
void streams_ask_once(Words request);
void streams_reply_whole(int64_t asked, int64_t answered);
/* These are of a subject that serves many requests. */
bool streams_were_asked(void);
int64_t streams_slowest_reply(void);
bool streams_have_stray(void);
/* Rises when the subject becomes ready, and with each reply. */
int64_t streams_progress(void);
void streams_totals(int64_t printed[OUTPUTS]);

/* It is being told to end. If it was waiting for input by then, what it prints from now on is no
 * late reply. */
void streams_note_farewell(bool was_waiting);
void streams_close_input(void);
bool streams_input_is_closed(void);
void streams_report(void);
