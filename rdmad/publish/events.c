/* SPDX-License-Identifier: MIT */

#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/file.h"
#include "publish/events.h"

/* One user may have half of the connections. librdmad falls back to polling when it is turned away. */
#define LISTENERS_MAX 4096U
#define DESCRIPTORS_RESERVED 256U /* for the daemon's own work */

typedef struct Listener {
        sd_event_source *source;
        uid_t uid;
} Listener;

struct Events {
        sd_event_source *source;
        uint64_t generation;
        size_t n, capacity;
        Listener listeners[LISTENERS_MAX];
};

/* With its buffer full, a listener has enough to wake it. One that has gone is dropped at its hang-up. */
static void listener_tell(const Listener *listener, uint64_t generation) {
        char line[sizeof("18446744073709551615\n")];
        int length = snprintf(line, sizeof(line), "%" PRIu64 "\n", generation);

        (void) send(sd_event_source_get_io_fd(listener->source), line, (size_t) length,
                    MSG_DONTWAIT | MSG_NOSIGNAL);
}

static int on_hang_up(sd_event_source *source, int fd, uint32_t mask, void *userdata) {
        Events *events = userdata;

        FOREACH(listener, events->listeners, events->n)
                if (listener->source == source) {
                        *listener = events->listeners[--events->n];
                        break;
                }
        sd_event_source_disable_unref(source);
        return 0;
}

static bool has_room_for(const Events *events, uid_t uid) {
        size_t own = SUM(size_t, listener, events->listeners, events->n, listener->uid == uid);
        return events->n < events->capacity && own < events->capacity / 2;
}

static int on_connection(sd_event_source *source, int listening, uint32_t mask, void *userdata) {
        _cleanup_close_ int fd = accept4(listening, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        Events *events = userdata;
        struct ucred peer;
        socklen_t size = sizeof(peer);

        if (fd < 0 || getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0 ||
            !has_room_for(events, peer.uid))
                return 0;

        /* The kernel rounds the buffer up to its least, which holds a few lines. */
        (void) setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &(int){ 1 }, sizeof(int));
        (void) shutdown(fd, SHUT_RD);

        Listener listener = { .uid = peer.uid };
        if (sd_event_add_io(sd_event_source_get_event(source), &listener.source, fd, 0, on_hang_up, events) <
            0)
                return 0;

        (void) sd_event_source_set_io_fd_own(listener.source, true);
        TAKE_FD(fd);
        events->listeners[events->n++] = listener;
        listener_tell(&listener, events->generation);
        return 0;
}

/* How many listeners there can be descriptors for. */
static size_t raise_descriptor_limit(void) {
        struct rlimit limit = {};

        if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < LISTENERS_MAX + DESCRIPTORS_RESERVED) {
                limit.rlim_cur = MIN(limit.rlim_max, LISTENERS_MAX + DESCRIPTORS_RESERVED);
                (void) setrlimit(RLIMIT_NOFILE, &limit);
                (void) getrlimit(RLIMIT_NOFILE, &limit);
        }
        if (limit.rlim_cur < DESCRIPTORS_RESERVED)
                return 0;
        return MIN(limit.rlim_cur - DESCRIPTORS_RESERVED, LISTENERS_MAX);
}

int events_new(sd_event *event, Events **ret) {
        _cleanup_close_ int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
        _cleanup_(events_freep) Events *events = xcalloc(1, sizeof(Events));
        struct sockaddr_un address = { AF_UNIX, EVENTS_SOCKET };
        int r;

        if (fd < 0)
                return negative_errno();

        (void) mkdir(RUN_DIRECTORY, 0755);
        (void) unlink(EVENTS_SOCKET);
        if (bind(fd, (struct sockaddr *) &address, sizeof(address)) < 0 || chmod(EVENTS_SOCKET, 0666) < 0 ||
            listen(fd, SOMAXCONN) < 0)
                return negative_errno();

        r = sd_event_add_io(event, &events->source, fd, EPOLLIN, on_connection, events);
        if (r < 0)
                return r;

        (void) sd_event_source_set_io_fd_own(events->source, true);
        TAKE_FD(fd);
        events->capacity = raise_descriptor_limit();
        *ret = TAKE_PTR(events);
        return 0;
}

void events_free(Events *events) {
        if (!events)
                return;

        FOREACH(listener, events->listeners, events->n)
                sd_event_source_disable_unref(listener->source);
        sd_event_source_disable_unref(events->source);
        free(events);
}

void events_announce(Events *events, uint64_t generation) {
        events->generation = generation;
        FOREACH(listener, events->listeners, events->n)
                listener_tell(listener, generation);
}
