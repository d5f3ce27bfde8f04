#include "socket.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    HEADER = 2,
    /* Milliseconds without progress after which a client gives up its place, if one is wanted. */
    PATIENCE = 500,
};

static int new_socket(void) {
    return socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static bool is_stale(const struct sockaddr_un *address) {
    struct stat status;
    if (lstat(address->sun_path, &status) || !S_ISSOCK(status.st_mode)) return false;
    int probe = new_socket();
    bool refused =
        connect(probe, (const struct sockaddr *)address, sizeof *address) && errno == ECONNREFUSED;
    close(probe);
    return refused;
}

Error socket_open(SocketServer *sockets, const char *path, const LineServer *server,
                  uint8_t *memory) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (!*path || strlen(path) >= sizeof address.sun_path) return E_SOCKET;
    strcpy(address.sun_path, path);
    if (is_stale(&address)) unlink(path);
    *sockets =
        (SocketServer){.server = server, .listener = new_socket(), .room = SOCKET_MAX_CLIENTS};
    for (size_t i = 0; i < SOCKET_MAX_CLIENTS; i++)
        sockets->clients[i].request = memory + i * server->capacity;
    if (bind(sockets->listener, (struct sockaddr *)&address, sizeof address))
        return errno == EADDRINUSE ? E_SOCKET_TAKEN : E_SOCKET;
    return listen(sockets->listener, SOMAXCONN) ? E_SOCKET : OK;
}

static size_t request_size(const Client *client) {
    return client->header[0] | client->header[1] << 8;
}

static size_t missing(const Client *client) {
    return HEADER + (client->received < HEADER ? 0 : request_size(client)) - client->received;
}

/* Never reads past the frame. The bytes of a request that is too long all land on one another. */
static bool receive(Client *client, size_t capacity) {
    for (size_t wanted; (wanted = missing(client));) {
        uint8_t *into = client->request;
        if (client->received < HEADER)
            into = client->header + client->received;
        else if (request_size(client) <= capacity)
            into += client->received - HEADER;
        else if (wanted > capacity)
            wanted = capacity;
        ssize_t got = read(client->descriptor, into, wanted);
        if (got <= 0) return got < 0 && (errno == EAGAIN || errno == EINTR);
        client->received += (size_t)got;
    }
    return true;
}

/* Poll calls a Unix socket writable only while most of its buffer is free, so a reply goes whole
 * and needs no queue. */
static bool respond(Client *client, const LineServer *server) {
    Reply reply = lines_answer(server, client->request, request_size(client));
    uint8_t header[HEADER];
    char hex[5];
    struct iovec parts[1 + LINES_MAX_PARTS] = {{header, HEADER}};
    int count = 1 + lines_parts(reply.code, reply.fields, hex, parts + 1);
    size_t size = 0;
    for (int i = 1; i < count; i++) size += parts[i].iov_len;
    header[0] = (uint8_t)size;
    header[1] = (uint8_t)(size >> 8);
    client->received = 0;
    return size <= UINT16_MAX &&
           writev(client->descriptor, parts, count) == (ssize_t)(HEADER + size);
}

static void drop(SocketServer *sockets, size_t index) {
    Client gone = sockets->clients[index];
    close(gone.descriptor);
    sockets->clients[index] = sockets->clients[--sockets->count];
    sockets->clients[sockets->count] = gone; /* the free place keeps a buffer */
}

static size_t quietest(const SocketServer *sockets) {
    size_t found = 0;
    for (size_t i = 1; i < sockets->count; i++)
        if (sockets->clients[i].served < sockets->clients[found].served) found = i;
    return found;
}

static int64_t time_until_room(const SocketServer *sockets, int64_t now) {
    if (sockets->count < sockets->room) return 0;
    return sockets->clients[quietest(sockets)].served + PATIENCE - now;
}

static void admit(SocketServer *sockets, int64_t now) {
    if (time_until_room(sockets, now) > 0) return;
    if (sockets->count == sockets->room) drop(sockets, quietest(sockets));
    int descriptor = accept4(sockets->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (descriptor >= 0) {
        Client *client = &sockets->clients[sockets->count++];
        *client = (Client){.descriptor = descriptor, .request = client->request, .served = now};
    } else if (errno == EMFILE && sockets->count) {
        sockets->room = sockets->count;
    }
}

int socket_watch(const SocketServer *sockets, int64_t now, struct pollfd *watched) {
    int64_t wait = sockets->listener < 0 ? 0 : time_until_room(sockets, now);
    watched[0] = (struct pollfd){.fd = wait > 0 ? -1 : sockets->listener, .events = POLLIN};
    for (size_t i = 0; i < sockets->count; i++) {
        const Client *client = &sockets->clients[i];
        watched[1 + i] =
            (struct pollfd){.fd = client->descriptor, .events = missing(client) ? POLLIN : POLLOUT};
    }
    return wait > 0 ? (int)wait : -1;
}

void socket_step(SocketServer *sockets, int64_t now, const struct pollfd *watched) {
    for (size_t i = sockets->count; i--;) {
        Client *client = &sockets->clients[i];
        if (!watched[1 + i].revents) continue;
        bool reading = missing(client);
        bool alive =
            reading ? receive(client, sockets->server->capacity) : respond(client, sockets->server);
        if (!alive)
            drop(sockets, i);
        else if (!reading || !missing(client))
            client->served = now;
    }
    if (watched[0].revents) admit(sockets, now);
}
