/* The Unix socket front end.
 * Each request and each reply is a 16-bit little-endian length and then that many bytes. */
#pragma once

#include <poll.h>

#include "lines.h"

enum { SOCKET_MAX_CLIENTS = 64, SOCKET_WATCHED = 1 + SOCKET_MAX_CLIENTS };

typedef struct {
    int descriptor;
    uint8_t header[2], *request;
    size_t received; /* of this frame, its header included */
    int64_t served;  /* when it last connected, finished a request or got a reply, in ms */
} Client;

typedef struct {
    const LineServer *server;
    int listener;
    size_t count, room;
    Client clients[SOCKET_MAX_CLIENTS];
} SocketServer;

static inline size_t socket_memory(const LineServer *server) {
    return SOCKET_MAX_CLIENTS * server->capacity;
}

/* Takes the place of a socket that nobody listens on, and of nothing else. */
Error socket_open(SocketServer *sockets, const char *path, const LineServer *server,
                  uint8_t *memory);

/* Fills 1 + `sockets->count` entries, and returns the timeout for poll. */
int socket_watch(const SocketServer *sockets, int64_t now, struct pollfd *watched);
void socket_step(SocketServer *sockets, int64_t now, const struct pollfd *watched);
