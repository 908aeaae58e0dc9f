/* SPDX-License-Identifier: MIT */
#pragma once

/* POST requests with libcurl, driven by sd-event. Handlers run outside libcurl, so they may start and cancel
 * requests, their own too. */

#include <systemd/sd-event.h>

#include "base/error.h"

typedef struct Http Http;
typedef struct Transfer Transfer;

typedef struct HttpOptions {
        const char *ca, *certificate, *key; /* paths, or NULL */
        uint64_t connect_timeout;
} HttpOptions;

typedef struct HttpReply {
        int result;          /* -EFBIG if it is too long; -EIO for any other failure to get it */
        const char *problem; /* if there was one */
        long status;
        const char *body;
        size_t size;
        bool is_last;
} HttpReply;

typedef void (*HttpHandler)(const HttpReply *reply, void *userdata);

typedef struct HttpRequest {
        const char *url, *body;
        const char *token; /* may be NULL */
        /* 0 makes the reply a stream: the handler gets each line as it comes, then the rest. */
        uint64_t timeout;
        HttpHandler handler;
        void *userdata;
} HttpRequest;

/* `options` are not copied. */
int http_new(sd_event *event, const HttpOptions *options, Http **ret, Error *error);
void http_free(Http *http);

/* `*slot` holds the transfer until just before the handler's last call. One that is there is cancelled. */
void http_post(Http *http, const HttpRequest *request, Transfer **slot);
void http_cancel(Transfer **slot);
void http_cancel_all(Http *http);

/* Sends what can be sent now, so that the server works on it while the caller is busy. */
void http_push(Http *http);
