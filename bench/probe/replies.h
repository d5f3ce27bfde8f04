/* Accounts for every message on the reply stream that is not ignored. It is a banner until the
 * first request has been read. After that it is a reply or a part of one, or else a stray. */
#pragma once
#include "framing.h"

/* Sends a request, which the host has framed already. */
void replies_ask(int client, Words request);
bool replies_are_awaited(int client);
/* Whether what is read now belongs to that client's reply. */
bool replies_may_come(int client);
bool replies_have_begun(int client);
/* Whether no request is waiting for its reply, or waiting is pointless. */
bool replies_have_come(void);
/* One was malformed, too long or cut off, and an event has said so. */
bool replies_have_failed(void);
/* That was because the subject closed the connection. */
bool replies_were_cut_off(void);

void replies_note_message(int client, const Message *message, int64_t time);
/* An unfinished line that matches `reply_end`. Only on the reply stream is it part of the reply. */
void replies_note_prompt(int client, const Message *prompt, bool is_on_reply_stream);
/* What has come of a framed message, on a stream that will be read no more. */
void replies_note_leftover(int client);
void replies_note_stderr(Words data);
/* The subject closed the connection on which a reply was awaited. */
void replies_note_close(int client, bool has_begun, bool is_failure);
/* For a route that finds the reply itself. This sends its event, with what came on standard
 * error if `has_stderr`. */
void replies_accept(const Message *reply, bool has_stderr, int64_t asked, int64_t answered);
void replies_reject(const char *problem);

/* These four are of a subject that serves many requests. */
bool replies_were_asked_for(void);
int64_t replies_count(void);
int64_t replies_slowest(void);
bool replies_have_stray(void);

/* It is told to end while it waits for input, so what it prints from now on is no late reply. */
void replies_allow_farewell(void);
/* Nothing that is read from now on is a reply. */
void replies_give_up(void);
void replies_report(void);
