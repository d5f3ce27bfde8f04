/* A client has one request in flight at most. This writes each client's request, and looks after
 * its connection. Only the routes on a socket can have more clients than the first. */
#pragma once
#include <poll.h>

#include "reader.h"

enum { MOST_CLIENTS = 256, FIRST_CLIENT = 0 };

/* Those that are added are connected at once, unless the route connects for each request. */
void clients_set_count(int count);
int clients_count(void);
Reader *client_reader(int client);
/* A non-blocking descriptor, which is closed when it reaches its end. */
void client_use_channel(int client, int fd);

/* Whether it has done with its last connection, as it must before it sends again. */
bool client_is_free(int client);
/* Begins to write a request, which the host has framed already. Returns when it began. */
int64_t client_send(int client, Words request);
Words client_request(int client);
/* Whether the subject has read it. Only its newline may be left unread. */
bool client_request_was_read(int client);
/* Tells the subject that this client will ask no more on its connection. */
void client_hang_up(int client);

/* Two entries for each client: what to poll for, and then what to do about it. */
void clients_prepare(struct pollfd *fds);
void clients_service(const struct pollfd *fds);
/* Whether one of them must be served again soon, even if nothing happens. */
bool clients_are_waiting(void);
/* Returns whether there may be more to read at once. */
bool client_read(int client);
