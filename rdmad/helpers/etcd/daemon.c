/* SPDX-License-Identifier: MIT */

#include "helpers/etcd/daemon.h"
#include "state/store.h"

static void detach(DaemonLink *d, const char *why) {
        if (!d->name)
                return;

        free(TAKE_PTR(d->name));
        d->hooks->detached(why, d->userdata);
}

static int on_vanished(sd_bus_track *track, void *userdata) {
        detach(userdata, "rdmad has left the bus");
        return 1;
}

static int on_signal(sd_bus_message *signal, void *userdata, sd_bus_error *error) {
        const char *text, *own = NULL;
        DaemonLink *d = userdata;

        /* A signal that is addressed to us arrives whoever has sent it. */
        if (!d->name || !streq(sd_bus_message_get_sender(signal), d->name) ||
            sd_bus_message_read(signal, "s", &text) <= 0)
                return 0;

        (void) sd_bus_get_unique_name(d->bus, &own);
        if (sd_bus_message_is_signal(signal, NULL, "RecordChanged"))
                d->hooks->record_changed(text, d->userdata);
        else if (sd_bus_message_is_signal(signal, NULL, "Detached") && streq(text, own))
                detach(d, "rdmad has a new configuration, or another rdmad-etcd");
        return 0;
}

static int on_disconnected(sd_bus_message *signal, void *userdata, sd_bus_error *error) {
        detach(userdata, "the system bus has gone away");
        return 0;
}

static int connect_to_bus(DaemonLink *d, sd_event *event, Error *error) {
        int r;

        r = sd_bus_open_system(&d->bus);
        if (r >= 0)
                r = sd_bus_attach_event(d->bus, event, SD_EVENT_PRIORITY_NORMAL);
        if (r >= 0)
                r = sd_bus_match_signal(d->bus, NULL, BUS_NAME, BUS_PATH, BUS_ETCD, NULL, on_signal, d);
        if (r >= 0)
                r = sd_bus_match_signal(d->bus, NULL, "org.freedesktop.DBus.Local", NULL,
                                        "org.freedesktop.DBus.Local", "Disconnected", on_disconnected, d);
        if (r >= 0)
                r = sd_bus_track_new(d->bus, &d->track, on_vanished, d);
        return r < 0 ? error_set(error, r, "cannot connect to the system bus: %m") : 0;
}

int daemon_attach(DaemonLink *d, sd_event *event, Error *error) {
        _cleanup_(sd_bus_error_free) sd_bus_error problem = SD_BUS_ERROR_NULL;
        _cleanup_(sd_bus_message_unrefp) sd_bus_message *reply = NULL;
        const char *digest, *node, *record;
        int r;

        r = connect_to_bus(d, event, error);
        if (r < 0)
                return r;

        r = sd_bus_call_method(d->bus, BUS_NAME, BUS_PATH, BUS_ETCD, "Attach", &problem, &reply, NULL);
        if (sd_bus_error_has_name(&problem, SD_BUS_ERROR_SERVICE_UNKNOWN))
                return error_set(error, r, "rdmad is not running");
        if (r < 0)
                return error_set(error, r, "rdmad refuses: %s", problem.message ?: strerror(-r));

        r = sd_bus_message_read(reply, "sss", &digest, &node, &record);
        if (r >= 0)
                r = sd_bus_track_add_sender(d->track, reply);
        if (r < 0)
                return error_set(error, r, "cannot attach to rdmad: %m");

        d->name = xstrdup(sd_bus_message_get_sender(reply));
        d->first_record = xstrdup(record);
        r = config_in_force(&(Identity){ .name = node }, digest, false, &d->spec, error);
        if (r >= 0 && (!d->spec->self || d->spec->etcd.n_endpoints == 0))
                return error_set(error, -ENOENT, "the configuration has no etcd, or no row for this node");
        return r;
}

void daemon_done(DaemonLink *d) {
        sd_bus_track_unref(d->track);
        sd_bus_close_unref(d->bus);
        spec_free(d->spec);
        free(d->first_record);
        free(d->name);
}

void daemon_tell(DaemonLink *d, const char *method, int (*append)(sd_bus_message *, const void *),
                 const void *arguments) {
        _cleanup_(sd_bus_error_free) sd_bus_error problem = SD_BUS_ERROR_NULL;
        _cleanup_(sd_bus_message_unrefp) sd_bus_message *call = NULL;
        int r;

        if (!d->name)
                return;

        r = sd_bus_message_new_method_call(d->bus, &call, d->name, BUS_PATH, BUS_ETCD, method);
        if (r >= 0)
                r = append(call, arguments);
        if (r >= 0)
                r = sd_bus_call(d->bus, call, 0, &problem, NULL);
        if (r < 0)
                detach(d, problem.message ?: strerror(-r));
}

static int append_boolean(sd_bus_message *call, const void *value) {
        return sd_bus_message_append(call, "b", *(const bool *) value);
}

void daemon_set_synced(DaemonLink *d, bool synced) {
        daemon_tell(d, "SetSynced", append_boolean, &synced);
}
