/* Reads one descriptor that the subject writes to, cuts what comes into messages, and passes each
 * on to readiness.c and replies.c. */
#pragma once
#include "route.h"

typedef struct {
    Stream stream;
    int client;          /* whose replies it may carry */
    int fd;              /* or -1 */
    Message message;     /* the one that is arriving */
    bool continues_line; /* that was taken while it was unfinished */
    int64_t prompt_at;   /* when the message came to match `reply_end`, or 0 */
    bool saw_last;       /* a message has said that no more will follow */
    bool discards;       /* all that comes from now on */
} Reader;

typedef enum { READ_NOTHING, READ_SOME, READ_END, READ_RESET } ReadResult;

/* At the end or a reset, the caller closes the descriptor. */
ReadResult reader_read(Reader *reader);
/* Whether the unfinished line that matches `reply_end` seems to be all of that line. */
bool reader_has_settled_prompt(const Reader *reader);
/* Takes that line as a message, if there is one. */
void reader_take_prompt(Reader *reader);
/* Closes the descriptor, and forgets what was unfinished. */
void reader_close(Reader *reader);
