/* SPDX-License-Identifier: MIT */

/* org.rdmad1.Manager */

#include <fcntl.h>
#include <sys/mman.h>

#include "base/file.h"
#include "bus/bus.h"
#include "model/host-json.h"

#define CONFIRM_SECONDS_MAX 86400

/* The bus policy requires root too. This check holds even if that file is lost or loosened. */
static int require_root(sd_bus_message *call, sd_bus_error *error) {
        _cleanup_(sd_bus_creds_unrefp) sd_bus_creds *credentials = NULL;
        uid_t uid;

        if (sd_bus_query_sender_creds(call, SD_BUS_CREDS_EUID, &credentials) < 0 ||
            sd_bus_creds_get_euid(credentials, &uid) < 0 || uid != 0)
                return sd_bus_error_set(error, SD_BUS_ERROR_ACCESS_DENIED, "Only root may change the node");
        return 0;
}

static const char *job_error_name(int r) {
        switch (r) {
        case -EALREADY:
                return BUS_ERROR_BUSY;
        case -EINVAL:
                return BUS_ERROR_INVALID_CONFIG;
        case -EBUSY:
                return BUS_ERROR_NEEDS_FORCE;
        case -ESRCH:
                return BUS_ERROR_NOT_READY;
        default:
                return SD_BUS_ERROR_FAILED;
        }
}

static int start_job(sd_bus_message *call, Publisher *p, const BusOption *known,
                     int (*start)(Applier *, const JobOptions *, Error *), sd_bus_error *error) {
        _cleanup_json_ json_t *options = NULL;
        Error problem;
        int r;

        r = require_root(call, error);
        if (r >= 0)
                r = bus_read_options(call, known, &options, error);
        if (r < 0)
                return r;

        json_int_t seconds = json_get_number(options, "confirm");
        if (seconds > CONFIRM_SECONDS_MAX)
                return sd_bus_error_setf(error, SD_BUS_ERROR_INVALID_ARGS,
                                         "Option \"confirm\" is at most %d", CONFIRM_SECONDS_MAX);

        bool dry_run = json_get_flag(options, "dry_run");
        r = start(p->applier,
                  &(JobOptions){ .force = json_get_flag(options, "force"),
                                 .dry_run = dry_run,
                                 .confirm_seconds = (uint32_t) seconds },
                  &problem);
        if (r < 0)
                return bus_error_set_text(error, job_error_name(r), problem.message);

        return sd_bus_reply_method_return(call, "t", dry_run ? 0 : p->applier->job.queued_id ?: p->applier->job.id);
}

static int method_apply(sd_bus_message *call, void *userdata, sd_bus_error *error) {
        static const BusOption known[] = {
                { "force", JSON_TRUE },
                { "confirm", JSON_INTEGER },
                { "dry_run", JSON_TRUE },
                {},
        };

        return start_job(call, userdata, known, job_apply, error);
}

static int method_reload(sd_bus_message *call, void *userdata, sd_bus_error *error) {
        return start_job(call, userdata, &(BusOption){}, job_reload, error);
}

static int method_confirm(sd_bus_message *call, void *userdata, sd_bus_error *error) {
        return start_job(call, userdata, &(BusOption){}, job_confirm, error);
}

static int method_rollback(sd_bus_message *call, void *userdata, sd_bus_error *error) {
        static const BusOption known[] = { { "force", JSON_TRUE }, {} };

        return start_job(call, userdata, known, job_rollback, error);
}

static int method_list_ports(sd_bus_message *call, void *userdata, sd_bus_error *error) {
        return bus_reply_objects(
                call, json_incref(json_object_get(((const Publisher *) userdata)->published, "ports")));
}

static int method_list_networks(sd_bus_message *call, void *userdata, sd_bus_error *error) {
        return bus_reply_objects(
                call, json_incref(json_object_get(((const Publisher *) userdata)->published, "networks")));
}

static int seal_snapshot(const Host *host) {
        _cleanup_close_ int fd = memfd_create("rdmad-snapshot", MFD_CLOEXEC | MFD_ALLOW_SEALING);
        int r;

        if (fd < 0)
                return negative_errno();

        _cleanup_json_ json_t *json = host_to_json(host);
        _cleanup_free_ char *text = must_have(json_dumps(json, JSON_COMPACT));
        r = fd_write(fd, text, strlen(text));
        if (r < 0)
                return r;
        if (fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL) < 0)
                return negative_errno();
        return TAKE_FD(fd);
}

/* Callers share one copy, so that holding many costs the daemon nothing. It is opened anew for each, as a
 * duplicate would share its offset. */
static int method_open_snapshot(sd_bus_message *call, void *userdata, sd_bus_error *error) {
        Publisher *p = userdata;

        if (p->snapshot < 0)
                p->snapshot = seal_snapshot(p->applier->engine->host);
        if (p->snapshot < 0)
                return sd_bus_error_setf(error, SD_BUS_ERROR_FAILED, "Cannot write the snapshot: %s",
                                         strerror(-p->snapshot));

        _cleanup_free_ char *path = xasprintf("/proc/self/fd/%d", p->snapshot);
        _cleanup_close_ int fd = open(path, O_RDONLY | O_CLOEXEC);
        if (fd < 0)
                return sd_bus_error_setf(error, SD_BUS_ERROR_FAILED, "Cannot open the snapshot: %m");

        return sd_bus_reply_method_return(call, "h", fd);
}

static int property_text(sd_bus *bus, const char *path, const char *interface, const char *property,
                         sd_bus_message *reply, void *userdata, sd_bus_error *error) {
        const Publisher *p = userdata;

        if (streq(property, "Version"))
                return sd_bus_message_append(reply, "s", VERSION);

        return sd_bus_message_append(
                reply, "s",
                json_get_text(p->published, streq(property, "State") ? "state" : "reason") ?: "");
}

#define JOB_METHOD(name, handler)                                                                      \
        SD_BUS_METHOD_WITH_ARGS(name, SD_BUS_ARGS("a{sv}", options), SD_BUS_RESULT("t", job), handler, \
                                SD_BUS_VTABLE_UNPRIVILEGED)

const sd_bus_vtable bus_manager_vtable[] = {
        SD_BUS_VTABLE_START(0),
        SD_BUS_PROPERTY("State", "s", property_text, 0, SD_BUS_VTABLE_PROPERTY_EMITS_CHANGE),
        SD_BUS_PROPERTY("Reason", "s", property_text, 0, SD_BUS_VTABLE_PROPERTY_EMITS_CHANGE),
        SD_BUS_PROPERTY("Version", "s", property_text, 0, SD_BUS_VTABLE_PROPERTY_CONST),
        SD_BUS_METHOD_WITH_NAMES("ListPorts", "", "", "aa{sv}", SD_BUS_PARAM(ports), method_list_ports,
                                 SD_BUS_VTABLE_UNPRIVILEGED),
        SD_BUS_METHOD_WITH_NAMES("ListNetworks", "", "", "aa{sv}", SD_BUS_PARAM(networks),
                                 method_list_networks, SD_BUS_VTABLE_UNPRIVILEGED),
        SD_BUS_METHOD_WITH_NAMES("OpenSnapshot", "", "", "h", SD_BUS_PARAM(snapshot), method_open_snapshot,
                                 SD_BUS_VTABLE_UNPRIVILEGED),
        JOB_METHOD("Apply", method_apply),
        JOB_METHOD("Reload", method_reload),
        JOB_METHOD("Confirm", method_confirm),
        JOB_METHOD("Rollback", method_rollback),
        SD_BUS_SIGNAL_WITH_ARGS("JobFinished", SD_BUS_ARGS("t", job, "a{sv}", outcome), 0),
        SD_BUS_VTABLE_END,
};
