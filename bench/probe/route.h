/* A route: how requests reach the subject, and where its replies come from.
 *
 * Each is a file route_NAME.c, the counterpart of a class in hilbench/_subject/routes. It declares
 * a step (step.h) that passes its Route to `streams_use_route`. Nothing else lists it. */
#pragma once
#include <sys/stat.h>

#include "framing.h"

/* The streams that are read. The channel is any descriptor that a route gives to
 * `streams_use_channel`. */
typedef enum { STDOUT, STDERR, CHANNEL, OUTPUTS } Stream;

/* How long a connection to the subject's socket is used. */
typedef enum {
    LASTING,     /* for the whole run; so is anything but a socket */
    RENEWED,     /* until the subject closes it, and then another is made */
    PER_REQUEST, /* for one request */
} Connection;

/* Any of the functions may be NULL. */
typedef struct {
    /* With CHANNEL, requests go over the channel too. Otherwise they go to standard input. */
    Stream reply_stream;
    /* The process serves one request, so standard input is closed as soon as that is written. */
    bool has_one_request;
    Connection connection;
    /* The subject is told where a request ends by a close of our half of the connection. */
    bool half_closes;

    /* Takes over the connection to `socket` that showed the subject to be ready. Without this, that
     * is closed. */
    void (*adopt_connection)(int connection);
    /* Whether a file that the subject has open may be its end of the channel. A thread that is
     * blocked in reading such a file is waiting for a request. */
    bool (*may_be_channel)(const struct stat *file);
    /* Comes just before each request is timed and written. */
    void (*before_request)(void);
    /* The bytes of the request that are written but not yet read. Without this, they count as 0. */
    int (*unread_bytes)(void);
    /* Is given each message on the reply stream that is not ignored. The route then reports the
     * reply itself. Without this, the first message after a request is its reply. */
    void (*collect_message)(const Message *message);
    /* Whether `collect_message` has been given a part of the reply. */
    bool (*reply_has_begun)(void);
} Route;

/* The route until a step selects another. */
extern const Route stdin_route;
