/* SPDX-License-Identifier: MIT */

#include "bus/guard.h"
#include "base/clock.h"
#include "base/log.h"
#include "ipc/json.h"
#include "ipc/names.h"

#define MIB (1024U * 1024U)

#define CALLS_PER_READING 256
#define READING_TIMEOUT USEC_PER_SEC

/* Two limits. Past the first, callers with unread replies are refused; past the second, bulky replies. */
static const Backlog crowded = { .bytes = 8 * MIB, .descriptors = 8 };
static const Backlog full = { .bytes = 64 * MIB, .descriptors = 32 };

/* A refusal is a message too. Past this many, a call gets no answer at all. */
#define UNREAD_MESSAGES_MAX 256
#define UNSENT_MESSAGES_MAX 1024
#define UNSENT_BULKY_MAX 16

static uint32_t statistic(const json_t *statistics, const char *direction, const char *what) {
        _cleanup_free_ char *key = xasprintf("%s%s", direction, what);

        return (uint32_t) json_get_number(statistics, key);
}

/* `direction` is as the bus sees it. What cannot be read counts as nothing. */
static Backlog read_backlog(BusGuard *guard, const char *name, const char *direction) {
        _cleanup_(sd_bus_error_free) sd_bus_error error = SD_BUS_ERROR_NULL;
        _cleanup_(sd_bus_message_unrefp) sd_bus_message *reply = NULL;
        _cleanup_json_ json_t *statistics = NULL;

        if (guard->unsupported || (!guard->bus && sd_bus_open_system(&guard->bus) < 0))
                return (Backlog){};

        (void) sd_bus_set_method_call_timeout(guard->bus, READING_TIMEOUT);
        if (sd_bus_call_method(guard->bus, "org.freedesktop.DBus", "/org/freedesktop/DBus",
                               "org.freedesktop.DBus.Debug.Stats", "GetConnectionStats", &error, &reply, "s",
                               name) >= 0)
                (void) bus_read_json(reply, &statistics);

        guard->unsupported = sd_bus_error_has_names(&error, SD_BUS_ERROR_UNKNOWN_INTERFACE,
                                                    SD_BUS_ERROR_UNKNOWN_METHOD, SD_BUS_ERROR_ACCESS_DENIED);
        if (guard->unsupported)
                log_debug("The bus keeps no statistics, so it has to deal with stalled clients itself.");

        return (Backlog){
                .messages = statistic(statistics, direction, "Messages"),
                .bytes = statistic(statistics, direction, "Bytes"),
                .descriptors = statistic(statistics, direction, "FDs"),
        };
}

/* Anyone may send signals to the guard's connection, and they would stay in its queue for ever. */
static void discard_strays(BusGuard *guard) {
        uint64_t n = 0;

        if (!guard->bus)
                return;

        (void) sd_bus_get_n_queued_read(guard->bus, &n);
        while (n-- > 0)
                (void) sd_bus_process(guard->bus, NULL);
        if (guard->unsupported || sd_bus_is_open(guard->bus) <= 0)
                guard->bus = sd_bus_close_unref(guard->bus);
}

static void update_backlog(BusGuard *guard, sd_bus *service) {
        const char *name;

        guard->calls = 0;
        if (sd_bus_get_unique_name(service, &name) >= 0)
                guard->backlog = read_backlog(guard, name, "Incoming");
}

static bool backlog_reaches(const Backlog *backlog, const Backlog *limit) {
        return backlog->bytes >= limit->bytes || backlog->descriptors >= limit->descriptors;
}

static bool is_job(sd_bus_message *call) {
        const char *member = sd_bus_message_get_member(call);

        return streq(member, "Apply") || streq(member, "Confirm") || streq(member, "Rollback") ||
               streq(member, "Reload");
}

static int on_message(sd_bus_message *message, void *userdata, sd_bus_error *error) {
        const char *member = sd_bus_message_get_member(message);
        sd_bus *service = sd_bus_message_get_bus(message);
        BusGuard *guard = userdata;
        Backlog unread = {};
        uint64_t unsent = 0;

        if (sd_bus_message_is_method_call(message, NULL, NULL) <= 0)
                return 0;

        /* The bus does not limit calls that want no reply. Only a job is of any use without one. */
        if (sd_bus_message_get_expect_reply(message) <= 0)
                return !is_job(message);

        bool is_page = streq(member, "ListNodes") || streq(member, "ListPorts") ||
                       streq(member, "ListSummaries");
        bool is_snapshot = streq(member, "OpenSnapshot");

        if (is_page || is_snapshot || ++guard->calls >= CALLS_PER_READING)
                update_backlog(guard, service);
        if (backlog_reaches(&guard->backlog, &crowded))
                unread = read_backlog(guard, sd_bus_message_get_sender(message), "Outgoing");
        discard_strays(guard);
        (void) sd_bus_get_n_queued_write(service, &unsent);

        if (unread.messages >= UNREAD_MESSAGES_MAX || unsent >= UNSENT_MESSAGES_MAX)
                return 1;
        if (unread.messages > 0)
                return sd_bus_error_set(error, BUS_ERROR_BUSY, "Read the earlier replies first");
        if ((is_page && (guard->backlog.bytes >= full.bytes || unsent >= UNSENT_BULKY_MAX)) ||
            (is_snapshot && guard->backlog.descriptors + unsent >= full.descriptors))
                return sd_bus_error_set(error, BUS_ERROR_BUSY, "Too many replies lie unread on the bus");
        return 0;
}

int guard_attach(BusGuard *guard, sd_bus *service) {
        return sd_bus_add_filter(service, NULL, on_message, guard);
}

void guard_done(BusGuard *guard) {
        sd_bus_close_unref(guard->bus);
}
