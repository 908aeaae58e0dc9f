/* SPDX-License-Identifier: MIT */

#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <sys/un.h>

#include "base/file.h"
#include "client/handle.h"

#define RETRY_NSEC 500000000L

static int watch(const Waker *waker, int fd) {
        struct epoll_event event = { .events = EPOLLIN };

        return epoll_ctl(waker->epoll, EPOLL_CTL_ADD, fd, &event) < 0 ? negative_errno() : 0;
}

static void retry_later(const Waker *waker) {
        (void) timerfd_settime(waker->timer, 0, &(struct itimerspec){ .it_value.tv_nsec = RETRY_NSEC },
                               NULL);
}

/* The daemon greets each connection, which covers a change that came while there was none. */
static void connect_or_retry(Waker *waker, const char *directory) {
        _cleanup_close_ int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
        struct sockaddr_un address = { .sun_family = AF_UNIX };
        int length = snprintf(address.sun_path, sizeof(address.sun_path), "%s/" EVENTS_NAME, directory);

        if (fd >= 0 && length < (int) sizeof(address.sun_path) &&
            connect(fd, (struct sockaddr *) &address, sizeof(address)) == 0 && watch(waker, fd) >= 0)
                waker->socket = TAKE_FD(fd);
        else
                retry_later(waker);
}

/* Reads what the daemon has sent, and returns whether it is still there. */
static bool drain(int fd) {
        char lines[4096];
        ssize_t n;

        do
                n = recv(fd, lines, sizeof(lines), 0);
        while (n > 0);
        return n < 0 && errno == EAGAIN;
}

void waker_rearm(Waker *waker, const char *directory) {
        uint64_t expirations;

        if (read(waker->timer, &expirations, sizeof(expirations)) > 0)
                connect_or_retry(waker, directory);
        if (waker->socket < 0 || drain(waker->socket))
                return;

        /* Closing alone would leave the socket in the epoll set while a child has a copy. */
        (void) epoll_ctl(waker->epoll, EPOLL_CTL_DEL, waker->socket, NULL);
        (void) close(TAKE_FD(waker->socket));
        retry_later(waker);
}

int waker_open(Waker *waker, const char *directory) {
        int r;

        waker->epoll = epoll_create1(EPOLL_CLOEXEC);
        if (waker->epoll >= 0)
                waker->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);

        r = waker->timer < 0 ? negative_errno() : watch(waker, waker->timer);
        if (r < 0)
                waker_close(waker);
        else
                connect_or_retry(waker, directory);
        return r;
}

void waker_close(Waker *waker) {
        closep(&waker->socket);
        closep(&waker->timer);
        closep(&waker->epoll);
        *waker = WAKER_CLOSED;
}
