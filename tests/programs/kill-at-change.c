/* SPDX-License-Identifier: MIT */

/* kill-at-change PID N: sends SIGKILL to the process at the Nth change that it sees to a link, an IPv4
 * address, a static route, a rule, or a file of rdmad's. It runs at real-time priority, so on one CPU
 * nothing else happens between the change and the kill. */

#include <linux/if.h>
#include <linux/rtnetlink.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/socket.h>
#include <unistd.h>

#define LINKS_MAX 4096

static char buffer[65536] __attribute__((aligned(8)));

static bool link_changed(const struct nlmsghdr *header) {
        static unsigned long known[LINKS_MAX];
        const struct ifinfomsg *info = NLMSG_DATA(header);
        unsigned long state = header->nlmsg_type + 100UL * (info->ifi_flags & IFF_UP);
        int size = (int) IFLA_PAYLOAD(header);

        for (const struct rtattr *a = IFLA_RTA(info); RTA_OK(a, size); a = RTA_NEXT(a, size))
                if (a->rta_type == IFLA_MTU || a->rta_type == IFLA_MASTER)
                        state = state * 100000 + *(const unsigned *) RTA_DATA(a);

        bool changed = known[info->ifi_index % LINKS_MAX] != state;
        known[info->ifi_index % LINKS_MAX] = state;
        return changed;
}

static bool network_changed(int fd) {
        long size = recv(fd, buffer, sizeof(buffer), 0);
        bool changed = false;

        for (const struct nlmsghdr *h = (void *) buffer; NLMSG_OK(h, size); h = NLMSG_NEXT(h, size))
                if (h->nlmsg_type == RTM_NEWLINK || h->nlmsg_type == RTM_DELLINK)
                        changed |= link_changed(h);
                else if (h->nlmsg_type == RTM_NEWROUTE || h->nlmsg_type == RTM_DELROUTE)
                        changed |= ((const struct rtmsg *) NLMSG_DATA(h))->rtm_protocol == RTPROT_STATIC;
                else
                        changed = true;
        return changed;
}

static bool file_changed(int fd) {
        static const char *const names[] = { "ledger.json", "trial",    "current",       "unconfirmed",
                                             "last-good",   "previous", "90-rdmad.conf", NULL };
        ssize_t size = read(fd, buffer, sizeof(buffer));
        bool changed = false;

        for (ssize_t at = 0; at < size;) {
                const struct inotify_event *event = (void *) (buffer + at);

                for (const char *const *name = names; *name && event->len > 0; name++)
                        changed |= strcmp(event->name, *name) == 0;
                at += (ssize_t) (sizeof(*event) + event->len);
        }
        return changed;
}

int main(int argc, char *argv[]) {
        static const char *const directories[] = { "/run/rdmad",
                                                   "/var/lib/rdmad",
                                                   "/etc/security/limits.d",
                                                   "/etc/systemd/system.conf.d",
                                                   "/etc/systemd/user.conf.d",
                                                   NULL };
        struct sockaddr_nl groups = { .nl_family = AF_NETLINK,
                                      .nl_groups = RTMGRP_LINK | RTMGRP_IPV4_IFADDR | RTMGRP_IPV4_ROUTE |
                                                   RTMGRP_IPV4_RULE };
        struct pollfd fds[] = { { socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE), POLLIN, 0 },
                                { inotify_init(), POLLIN, 0 } };

        if (argc != 3 || bind(fds[0].fd, (void *) &groups, sizeof(groups)) < 0 ||
            sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 50 }) < 0) {
                perror("kill-at-change");
                return EXIT_FAILURE;
        }
        for (const char *const *directory = directories; *directory; directory++)
                inotify_add_watch(fds[1].fd, *directory, IN_MOVED_TO | IN_DELETE);

        puts("watching");
        fflush(stdout);

        for (long left = strtol(argv[2], NULL, 10); left > 0 && poll(fds, 2, -1) > 0;)
                left -= fds[0].revents ? network_changed(fds[0].fd) : file_changed(fds[1].fd);

        puts("killed");
        fflush(stdout);
        return kill((pid_t) strtol(argv[1], NULL, 10), SIGKILL) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
