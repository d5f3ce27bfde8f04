/* Accounts for every message on the reply stream that is not ignored. It is a banner until the
 * first request has been read. After that it is a reply, or else a stray. */
#pragma once
#include "framing.h"

/* Sends a request, which the host has framed already. */
void replies_ask(Words request);
/* Whether no request is waiting for its reply. */
bool replies_have_come(void);
void replies_note_message(const Message *message, int64_t time);
/* Sends the event for one reply. `errors` is what came on standard error in place of it. */
void replies_report_one(const Message *reply, Words errors, int64_t asked, int64_t answered);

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
