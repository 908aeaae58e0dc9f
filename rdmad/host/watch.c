/* SPDX-License-Identifier: MIT */

#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <sys/socket.h>

#include "base/file.h"
#include "host/watch.h"

#define UEVENT_GROUP_KERNEL 1
#define RDMA_GROUP_NOTIFY 4 /* from Linux 6.12, and not in older headers */
#define DRAIN_MAX 1024

struct Watch {
        void (*changed)(void *userdata);
        void *userdata;
        sd_event_source *sources[3];
        size_t n_sources;
};

/* The kernel's uevents begin "ACTION@DEVPATH". They are heard at first hand, so that udev need not run. */
static bool uevent_matters(const char *header) {
        return strstr(header, "/infiniband") || strstr(header, "@/module/") || startswith(header, "bind@") ||
               startswith(header, "unbind@");
}

static int drain(Watch *watch, int fd, bool (*matters)(const char *)) {
        bool changed = false;

        for (int i = 0; i < DRAIN_MAX; i++) {
                char header[512] = "";

                ssize_t n = recv(fd, header, sizeof(header) - 1, MSG_DONTWAIT);
                if (n < 0 && errno != ENOBUFS)
                        break;

                changed = changed || n < 0 || !matters || matters(header);
        }

        if (changed)
                watch->changed(watch->userdata);
        return 0;
}

static int on_message(sd_event_source *source, int fd, uint32_t events, void *userdata) {
        return drain(userdata, fd, NULL);
}

static int on_uevent(sd_event_source *source, int fd, uint32_t events, void *userdata) {
        return drain(userdata, fd, uevent_matters);
}

static int subscribe(Watch *watch, sd_event *event, int family, const int *groups, size_t n_groups,
                     sd_event_io_handler_t handler) {
        _cleanup_close_ int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, family);
        struct sockaddr_nl address = { .nl_family = AF_NETLINK };
        sd_event_source **source = &watch->sources[watch->n_sources];
        int r;

        if (fd < 0 || bind(fd, (struct sockaddr *) &address, sizeof(address)) < 0)
                return negative_errno();

        FOREACH(group, groups, n_groups)
                if (setsockopt(fd, SOL_NETLINK, NETLINK_ADD_MEMBERSHIP, group, sizeof(*group)) < 0)
                        return negative_errno();

        r = sd_event_add_io(event, source, fd, EPOLLIN, handler, watch);
        if (r < 0)
                return r;

        watch->n_sources++;
        TAKE_FD(fd);
        return sd_event_source_set_io_fd_own(*source, true);
}

int watch_new(sd_event *event, void (*changed)(void *userdata), void *userdata, Watch **ret) {
        static const int route_groups[] = {
                RTNLGRP_LINK,       RTNLGRP_IPV4_IFADDR, RTNLGRP_IPV6_IFADDR, RTNLGRP_IPV4_ROUTE,
                RTNLGRP_IPV6_ROUTE, RTNLGRP_IPV4_RULE,   RTNLGRP_IPV6_RULE,   RTNLGRP_DCB,
        };
        _cleanup_(watch_freep) Watch *watch = xcalloc(1, sizeof(Watch));
        int r;

        *watch = (Watch){ .changed = changed, .userdata = userdata };

        r = subscribe(watch, event, NETLINK_ROUTE, route_groups, ELEMENTSOF(route_groups), on_message);
        if (r >= 0)
                r = subscribe(watch, event, NETLINK_KOBJECT_UEVENT, &(int){ UEVENT_GROUP_KERNEL }, 1,
                              on_uevent);
        if (r < 0)
                return r;

        /* Where the kernel lacks this, uevents tell of the same devices. */
        (void) subscribe(watch, event, NETLINK_RDMA, &(int){ RDMA_GROUP_NOTIFY }, 1, on_message);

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
