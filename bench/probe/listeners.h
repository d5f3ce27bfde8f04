/* The sockets on which the subject's own processes listen, found by matching their descriptors
 * against the tables in /proc/net. */
#pragma once
#include "base.h"

enum { MOST_LISTENERS = 64, LONGEST_ADDRESS = 108 };

typedef struct {
    const char *protocol;              /* "tcp", "udp" or "unix" */
    char address[LONGEST_ADDRESS + 1]; /* an IP address, a path, or @ and an abstract name */
    int port;                          /* 0 for a Unix socket */
    /* A connection to its path, or to its port of 127.0.0.1, reaches the subject or nobody. */
    bool may_be_asked;
} Listener;

/* As they are now. The list lasts until the next call. */
const Listener *listeners_find(size_t *count);
