/* SPDX-License-Identifier: MIT */

#include <curl/curl.h>
#include <sys/queue.h>

#include "base/alloc.h"
#include "base/timer.h"
#include "helpers/etcd/http.h"

#define REPLY_SIZE_MAX ((size_t) 32 * 1024 * 1024) /* or that of a stream's line */
#define RECEIVE_BUFFER_SIZE (256L * 1024)
#define TCP_KEEPALIVE_SECONDS 10L

struct Transfer {
        LIST_ENTRY(Transfer) siblings;
        Http *http;
        Transfer **slot;
        CURL *easy;
        struct curl_slist *headers;
        HttpHandler handler;
        void *userdata;

        char *data;
        size_t size, capacity;
        size_t delivered,
                searched; /* of a stream: how far it is handed out, and how far it has no newline */
        bool is_stream, too_long, done;
        CURLcode code;
        char problem[CURL_ERROR_SIZE];
};

struct Http {
        sd_event *event;
        sd_event_source *timer;
        CURLM *multi;
        HttpOptions options;
        LIST_HEAD(, Transfer) transfers;
};

static void transfer_unlink(Transfer *t) {
        *t->slot = NULL;
        LIST_REMOVE(t, siblings);
        (void) curl_multi_remove_handle(t->http->multi, t->easy);
}

static void transfer_free(Transfer *t) {
        curl_easy_cleanup(t->easy);
        curl_slist_free_all(t->headers);
        free(t->data);
        free(t);
}

void http_cancel(Transfer **slot) {
        Transfer *t = *slot;

        if (t) {
                transfer_unlink(t);
                transfer_free(t);
        }
}

void http_cancel_all(Http *http) {
        for (Transfer *t = LIST_FIRST(&http->transfers), *next; t; t = next) {
                next = LIST_NEXT(t, siblings);
                http_cancel(t->slot);
        }
}

static size_t on_data(const char *data, size_t one, size_t size, void *userdata) {
        Transfer *t = userdata;

        if (t->delivered > 0) {
                memmove(t->data, t->data + t->delivered, t->size - t->delivered);
                t->size -= t->delivered;
                t->searched -= TAKE(t->delivered, 0);
        }

        t->too_long = size > REPLY_SIZE_MAX - t->size;
        if (t->too_long)
                return 0;

        if (t->size + size > t->capacity) {
                t->capacity = 2 * (t->size + size);
                t->data = xreallocarray(t->data, t->capacity, 1);
        }
        memcpy(t->data + t->size, data, size);
        t->size += size;
        return size;
}

static HttpReply transfer_reply(const Transfer *t, size_t end) {
        HttpReply reply = { .body = t->data + t->delivered, .size = end - t->delivered };

        (void) curl_easy_getinfo(t->easy, CURLINFO_RESPONSE_CODE, &reply.status);
        return reply;
}

static bool deliver_line(Transfer *t) {
        const char *newline = t->is_stream ? memchr(t->data + t->searched, '\n', t->size - t->searched)
                                           : NULL;

        t->searched = newline ? (size_t) (newline + 1 - t->data) : t->size;
        if (!newline)
                return false;

        /* The handler may cancel the transfer while it reads the line. */
        HttpReply reply = transfer_reply(t, t->searched);
        _cleanup_free_ char *line = memcpy(xreallocarray(NULL, reply.size, 1), reply.body, reply.size);
        reply.body = line;
        t->delivered = t->searched;
        t->handler(&reply, t->userdata);
        return true;
}

static bool deliver_end(Transfer *t) {
        if (!t->done)
                return false;

        HttpReply reply = transfer_reply(t, t->size);
        reply.is_last = true;
        if (t->too_long) {
                reply.result = -EFBIG;
                reply.problem = "the reply is too long";
        } else if (t->code != CURLE_OK) {
                reply.result = -EIO;
                reply.problem = t->problem[0] ? t->problem : curl_easy_strerror(t->code);
        }

        transfer_unlink(t);
        t->handler(&reply, t->userdata);
        transfer_free(t);
        return true;
}

/* Delivers one reply only, since a handler may change the list. */
static bool deliver_next(Http *http) {
        Transfer *t;
        int left;

        for (CURLMsg *message; (message = curl_multi_info_read(http->multi, &left));)
                if (curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &t) == CURLE_OK) {
                        t->done = true;
                        t->code = message->data.result;
                }

        for (t = LIST_FIRST(&http->transfers); t; t = LIST_NEXT(t, siblings))
                // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot see LIST_REMOVE() change the head
                if (deliver_line(t) || deliver_end(t))
                        return true;
        return false;
}

static int drive(Http *http, curl_socket_t fd, int events) {
        int running;

        (void) curl_multi_socket_action(http->multi, fd, events, &running);
        while (deliver_next(http))
                ;
        return 0;
}

void http_push(Http *http) {
        int running;

        (void) curl_multi_socket_action(http->multi, CURL_SOCKET_TIMEOUT, 0, &running);
        /* Any transfer that this has finished is still to be delivered. */
        timer_advance(http->timer, now());
}

static int on_io(sd_event_source *source, int fd, uint32_t events, void *userdata) {
        return drive(userdata, fd,
                     (events & (EPOLLIN | EPOLLHUP) ? CURL_CSELECT_IN : 0) |
                             (events & EPOLLOUT ? CURL_CSELECT_OUT : 0) |
                             (events & EPOLLERR ? CURL_CSELECT_ERR : 0));
}

static int on_timer_wanted(CURLM *multi, long milliseconds, void *userdata) {
        Http *http = userdata;

        /* The timer is never put off or stopped: http_push() may count on it, and waking early is
         * harmless. */
        if (milliseconds >= 0)
                timer_advance(http->timer, now() + (uint64_t) milliseconds * USEC_PER_MSEC);
        return 0;
}

static int on_timer(sd_event_source *source, uint64_t usec, void *userdata) {
        Http *http = userdata;
        long next = -1;

        (void) drive(http, CURL_SOCKET_TIMEOUT, 0);
        (void) curl_multi_timeout(http->multi, &next);
        return on_timer_wanted(http->multi, next, http);
}

static int on_socket_wanted(CURL *easy, curl_socket_t fd, int what, void *userdata, void *socket_data) {
        uint32_t events = (what & CURL_POLL_IN ? EPOLLIN : 0) | (what & CURL_POLL_OUT ? EPOLLOUT : 0);
        sd_event_source *source = socket_data;
        Http *http = userdata;

        if (what == CURL_POLL_REMOVE) {
                sd_event_source_disable_unref(source);
                return 0;
        }
        if (source)
                return sd_event_source_set_io_events(source, events) < 0 ? -1 : 0;
        if (sd_event_add_io(http->event, &source, fd, events, on_io, http) < 0)
                return -1;
        return curl_multi_assign(http->multi, fd, source) == CURLM_OK ? 0 : -1;
}

static void transfer_add_header(Transfer *t, const char *header) {
        t->headers = must_have(curl_slist_append(t->headers, header));
}

static void set_connection_options(CURL *easy, const HttpOptions *options) {
        /* No proxy is taken from the environment: only the file names the servers. */
        (void) curl_easy_setopt(easy, CURLOPT_PROXY, "");
        (void) curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long) CURL_HTTP_VERSION_1_1);
        (void) curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
        (void) curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, RECEIVE_BUFFER_SIZE);
        (void) curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS,
                                (long) (options->connect_timeout / USEC_PER_MSEC));
        (void) curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
        (void) curl_easy_setopt(easy, CURLOPT_TCP_KEEPIDLE, TCP_KEEPALIVE_SECONDS);
        (void) curl_easy_setopt(easy, CURLOPT_TCP_KEEPINTVL, TCP_KEEPALIVE_SECONDS);
        (void) curl_easy_setopt(easy, CURLOPT_SSLCERT, options->certificate);
        (void) curl_easy_setopt(easy, CURLOPT_SSLKEY, options->key);

#if CURL_AT_LEAST_VERSION(7, 87, 0)
        /* With libcurl's cache, a new authority would go unnoticed for a day. */
        (void) curl_easy_setopt(easy, CURLOPT_CA_CACHE_TIMEOUT, 0L);
#endif

        /* The file's authorities replace the system's. */
        if (options->ca) {
                (void) curl_easy_setopt(easy, CURLOPT_CAINFO, options->ca);
                (void) curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
        }
}

static void set_request_options(Transfer *t, const HttpRequest *request) {
        transfer_add_header(t, "Content-Type: application/json");
        transfer_add_header(t, "Expect:");
        /* A member that is cut off from the others then says so, and ends its watches. */
        transfer_add_header(t, "Grpc-Metadata-hasleader: true");
        if (request->token) {
                _cleanup_free_ char *header = xasprintf("Authorization: %s", request->token);

                transfer_add_header(t, header);
        }

        (void) curl_easy_setopt(t->easy, CURLOPT_URL, request->url);
        (void) curl_easy_setopt(t->easy, CURLOPT_HTTPHEADER, t->headers);
        (void) curl_easy_setopt(t->easy, CURLOPT_COPYPOSTFIELDS, request->body);
        (void) curl_easy_setopt(t->easy, CURLOPT_TIMEOUT_MS, (long) (request->timeout / USEC_PER_MSEC));
        (void) curl_easy_setopt(t->easy, CURLOPT_WRITEFUNCTION, on_data);
        (void) curl_easy_setopt(t->easy, CURLOPT_WRITEDATA, t);
        (void) curl_easy_setopt(t->easy, CURLOPT_ERRORBUFFER, t->problem);
        (void) curl_easy_setopt(t->easy, CURLOPT_PRIVATE, t);
}

void http_post(Http *http, const HttpRequest *request, Transfer **slot) {
        Transfer *t = xcalloc(1, sizeof(Transfer));

        http_cancel(slot);
        *t = (Transfer){
                .http = http,
                .slot = slot,
                .easy = must_have(curl_easy_init()),
                .handler = request->handler,
                .userdata = request->userdata,
                .data = xcalloc(1, 1),
                .is_stream = request->timeout == 0,
        };
        *slot = t;
        LIST_INSERT_HEAD(&http->transfers, t, siblings);

        set_connection_options(t->easy, &http->options);
        set_request_options(t, request);
        if (curl_multi_add_handle(http->multi, t->easy) != CURLM_OK) {
                t->done = true;
                t->code = CURLE_FAILED_INIT;
                timer_advance(http->timer, now());
        }
}

int http_new(sd_event *event, const HttpOptions *options, Http **ret, Error *error) {
        _cleanup_free_ Http *http = xcalloc(1, sizeof(Http));
        int r;

        r = timer_new(event, on_timer, http, &http->timer);
        if (r < 0)
                return error_set(error, r, "cannot set up the event loop: %m");

        http->event = event;
        http->options = *options;
        http->multi = must_have(curl_multi_init());
        (void) curl_multi_setopt(http->multi, CURLMOPT_SOCKETFUNCTION, on_socket_wanted);
        (void) curl_multi_setopt(http->multi, CURLMOPT_SOCKETDATA, http);
        (void) curl_multi_setopt(http->multi, CURLMOPT_TIMERFUNCTION, on_timer_wanted);
        (void) curl_multi_setopt(http->multi, CURLMOPT_TIMERDATA, http);

        *ret = TAKE_PTR(http);
        return 0;
}

void http_free(Http *http) {
        if (!http)
                return;

        http_cancel_all(http);
        (void) curl_multi_cleanup(http->multi);
        sd_event_source_disable_unref(http->timer);
        free(http);
}
