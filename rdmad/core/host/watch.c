/* SPDX-License-Identifier: MIT */

#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <sys/socket.h>

#include "base/file.h"
#include "host/concern.h"
#include "host/watch.h"

#define UEVENT_GROUP_KERNEL 1
#define DRAIN_MAX 1024
/* Room for a burst of others' events, since a loss costs a walk through all links. */
#define QUEUE_BYTES (4 << 20)
#define EVENT_BYTES_MAX 16384

struct Watch {
        void (*changed)(void *userdata);
        void *userdata;
        sd_event_source *sources[2]; /* rtnetlink is the first */
        size_t n_sources;

        const Scope *scope;
        const Host *host;
        bool concerned; /* since watch_take_news() */
};

/* The kernel's uevents begin "ACTION@DEVPATH", and need no udev. They also announce RDMA devices, which
 * spares us a socket on RDMA netlink that would keep ib_core from being unloaded. */
static bool uevent_matters(const Watch *watch, void *event, size_t size) {
        const char *header = event;

        return strstr(header, "/infiniband") || strstr(header, "@/module/") || startswith(header, "bind@") ||
               startswith(header, "unbind@");
}

static bool message_matters(const Watch *watch, void *event, size_t size) {
        return !watch->host || events_concern(watch->scope, watch->host, event, size);
}

static bool drain(Watch *watch, int fd, bool (*matters)(const Watch *, void *, size_t)) {
        bool changed = false;

        for (int i = 0; i < DRAIN_MAX; i++) {
                _Alignas(struct nlmsghdr) char event[EVENT_BYTES_MAX + 1];

                ssize_t n = recv(fd, event, EVENT_BYTES_MAX, MSG_DONTWAIT);
                if (n < 0 && errno != ENOBUFS)
                        break;

                event[MAX(n, 0)] = '\0';
                changed = changed || n < 0 || n == EVENT_BYTES_MAX || matters(watch, event, (size_t) n);

                /* If events are left unread, the next observation must assume that they matter. */
                watch->concerned = watch->concerned || changed || i == DRAIN_MAX - 1;
        }
        return changed;
}

static int on_event(sd_event_source *source, int fd, uint32_t events, void *userdata) {
        Watch *watch = userdata;

        if (drain(watch, fd, source == watch->sources[0] ? message_matters : uevent_matters))
                watch->changed(watch->userdata);
        return 0;
}

void watch_focus(Watch *watch, const Scope *scope, const Host *host) {
        watch->scope = scope;
        watch->host = host;
}

bool watch_take_news(Watch *watch) {
        (void) drain(watch, sd_event_source_get_io_fd(watch->sources[0]), message_matters);
        (void) drain(watch, sd_event_source_get_io_fd(watch->sources[1]), uevent_matters);
        return TAKE(watch->concerned, false) || !watch->host;
}

static int subscribe(Watch *watch, sd_event *event, int family, const int *groups, size_t n_groups) {
        _cleanup_close_ int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, family);
        struct sockaddr_nl address = { .nl_family = AF_NETLINK };
        sd_event_source **source = &watch->sources[watch->n_sources];
        int r;

        if (fd < 0 || bind(fd, (struct sockaddr *) &address, sizeof(address)) < 0)
                return negative_errno();

        (void) setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &(int){ QUEUE_BYTES }, sizeof(int));

        /* EINVAL is for a group that this kernel does not have. */
        FOREACH(group, groups, n_groups)
                if (setsockopt(fd, SOL_NETLINK, NETLINK_ADD_MEMBERSHIP, group, sizeof(*group)) < 0 &&
                    errno != EINVAL)
                        return negative_errno();

        r = sd_event_add_io(event, source, fd, EPOLLIN, on_event, watch);
        if (r < 0)
                return r;

        watch->n_sources++;
        TAKE_FD(fd);
        return sd_event_source_set_io_fd_own(*source, true);
}

int watch_new(sd_event *event, void (*changed)(void *userdata), void *userdata, Watch **ret) {
        static const int route_groups[] = {
                RTNLGRP_LINK,       RTNLGRP_IPV4_IFADDR, RTNLGRP_IPV6_IFADDR,
                RTNLGRP_IPV4_ROUTE, RTNLGRP_IPV6_ROUTE,  RTNLGRP_IPV4_RULE,
                RTNLGRP_IPV6_RULE,  RTNLGRP_DCB,         RTNLGRP_NEXTHOP,
        };
        _cleanup_(watch_freep) Watch *watch = xcalloc(1, sizeof(Watch));
        int r;

        *watch = (Watch){ .changed = changed, .userdata = userdata };

        r = subscribe(watch, event, NETLINK_ROUTE, route_groups, ELEMENTSOF(route_groups));
        if (r >= 0)
                r = subscribe(watch, event, NETLINK_KOBJECT_UEVENT, &(int){ UEVENT_GROUP_KERNEL }, 1);
        if (r < 0)
                return r;

        *ret = TAKE_PTR(watch);
        return 0;
}

void watch_free(Watch *watch) {
        if (!watch)
                return;

        FOREACH(source, watch->sources, watch->n_sources)
                sd_event_source_disable_unref(*source);
        free(watch);
}
