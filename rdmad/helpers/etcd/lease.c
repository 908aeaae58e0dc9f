/* SPDX-License-Identifier: MIT */

#include "helpers/etcd/lease.h"
#include "base/log.h"
#include "base/timer.h"
#include "helpers/etcd/base64.h"

/* A renewal succeeds even if someone has deleted the key, and a node need not be watching its own. */
#define RENEWALS_PER_CHECK 8U

static void advance(Lease *lease);
static void renew(Lease *lease);

static void on_stored(const json_t *reply, void *userdata) {
        Lease *lease = userdata;

        lease->storing = false;
        /* A record that keeps changing must not put off the renewal. */
        if (now() >= lease->renew_at)
                renew(lease);
        else
                advance(lease);
}

static void store(Lease *lease) {
        lease->stored = lease->storing = true;
        gateway_call(lease->gateway, &lease->call, "kv/put",
                     json_pack("{sososo}", "key", base64_encode(lease->key), "value",
                               base64_encode(lease->record), "lease", request_number(lease->id)),
                     on_stored);
}

static void advance(Lease *lease) {
        if (!lease->stored) {
                store(lease);
                return;
        }

        timer_arm(lease->timer, lease->renew_at);
        lease->renewed(lease->userdata);
}

static void schedule_renewal(Lease *lease) {
        uint64_t third = lease->seconds * USEC_PER_SEC / 3;

        /* Nodes that were started together drift apart. */
        lease->renew_at = now() + third * 3 / 4 + jitter(third / 4);
}

static void on_granted(const json_t *reply, void *userdata) {
        Lease *lease = userdata;

        lease->id = reply_number(reply, "ID");
        if (lease->id == 0) {
                gateway_fail(lease->gateway, "no lease was granted", NULL);
                return;
        }

        lease->stored = false;
        schedule_renewal(lease);
        advance(lease);
}

static void grant(Lease *lease) {
        lease->id = 0;
        gateway_call(lease->gateway, &lease->call, "lease/grant",
                     json_pack("{so}", "TTL", request_number(lease->seconds)), on_granted);
}

static void on_checked(const json_t *reply, void *userdata) {
        const json_t *pair = json_array_get(json_object_get(reply, "kvs"), 0);
        Lease *lease = userdata;

        if (reply_number(pair, "lease") != lease->id) {
                log_warning("This node's record has been %s; writing it again.",
                            pair ? "replaced, perhaps by a second node of the same name" : "deleted");
                lease->stored = false;
        }
        advance(lease);
}

static void on_renewed(const json_t *reply, void *userdata) {
        Lease *lease = userdata;

        if (reply_number(reply, "TTL") == 0) {
                log_warning("The lease has run out, so the peers have seen this node as down.");
                grant(lease);
                return;
        }

        schedule_renewal(lease);
        if (lease->stored && ++lease->renewals % RENEWALS_PER_CHECK == 0)
                gateway_call(lease->gateway, &lease->call, "kv/range",
                             json_pack("{sosb}", "key", base64_encode(lease->key), "keys_only", true),
                             on_checked);
        else
                advance(lease);
}

static void renew(Lease *lease) {
        gateway_call(lease->gateway, &lease->call, "lease/keepalive",
                     json_pack("{so}", "ID", request_number(lease->id)), on_renewed);
}

static int on_renewal_due(sd_event_source *source, uint64_t usec, void *userdata) {
        Lease *lease = userdata;

        /* A put is under way, whose end sets the timer again. */
        if (!lease->call.transfer)
                renew(lease);
        return 0;
}

void lease_set_record(Lease *lease, const char *record) {
        free(lease->record);
        lease->record = xstrdup(record);
        lease->stored = false;

        if (lease->running && !lease->call.transfer)
                store(lease);
}

void lease_resume(Lease *lease) {
        lease->running = true;
        if (lease->id == 0)
                grant(lease);
        else
                renew(lease);
}

void lease_pause(Lease *lease) {
        lease->running = false;
        timer_disarm(lease->timer);

        /* Every watcher pays for a put, so it is repeated only if it may not have arrived. */
        if (TAKE(lease->storing, false))
                lease->stored = false;
}

int lease_init(Lease *lease, sd_event *event, Error *error) {
        int r = timer_new(event, on_renewal_due, lease, &lease->timer);

        lease->call.userdata = lease;
        return r < 0 ? error_set(error, r, "cannot set up the event loop: %m") : 0;
}

void lease_done(Lease *lease) {
        sd_event_source_disable_unref(lease->timer);
        free(lease->record);
}
