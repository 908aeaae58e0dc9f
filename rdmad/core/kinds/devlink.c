/* SPDX-License-Identifier: MIT */

/* A driver's parameters. The mode that the driver gives one decides its kind.
 *
 * (devlink, 0000:18:00.0/flow_steering_mode) → smfs       at once
 * (devlink-init, 0000:18:00.0/enable_roce) → true         by reloading the driver
 * (devlink-permanent, 0000:18:00.0/enable_sriov) → true   in flash, for the next boot */

#include <unistd.h>

#include "host/devlink.h"
#include "host/link.h"
#include "kinds/firmware.h"
#include "model/driver.h"

#define RELOAD_ATTEMPTS 20
#define RELOAD_RETRY_USEC (250 * 1000)

/* Of a parameter's modes, the one that takes effect soonest. */
static const DevlinkParameter *find_parameter(const Host *host, const char *target) {
        TargetParts parts = target_split(target);
        const PciFunction *function = host_function(host, parts.head);
        const DevlinkParameter *found = NULL;

        if (function)
                FOREACH(parameter, function->parameters, function->n_parameters)
                        if (streq(parameter->name, parts.rest) && (!found || parameter->mode < found->mode))
                                found = parameter;
        return found;
}

static const Kind *parameter_kind(const DevlinkParameter *parameter) {
        if (!parameter || parameter->mode == DEVLINK_RUNTIME)
                return &devlink_kind;

        return parameter->mode == DEVLINK_DRIVERINIT ? &devlink_init_kind : &devlink_permanent_kind;
}

/* The value as get() will spell it, or NULL if the parameter cannot take it. */
static const char *normalize(const DevlinkParameter *parameter, const char *value, Arena *arena) {
        static const uint64_t max[] = {
                [DEVLINK_U8] = UINT8_MAX,
                [DEVLINK_U16] = UINT16_MAX,
                [DEVLINK_U32] = UINT32_MAX,
                [DEVLINK_U64] = INT64_MAX,
        };
        uint64_t number;

        if (parameter->type == DEVLINK_STRING)
                return value;
        if (parameter->type == DEVLINK_BOOL)
                return strcaseeq(value, "true") || streq(value, "1")    ? "true"
                       : strcaseeq(value, "false") || streq(value, "0") ? "false"
                                                                        : NULL;

        return parse_unsigned(value, max[parameter->type], &number) < 0
                       ? NULL
                       : number_text(arena, (int64_t) number);
}

static void want_parameter(Wants *w, const char *pci, const NamedValue *knob) {
        const char *target = arena_printf(w->arena, "%s/%s", pci, knob->name);
        const DevlinkParameter *parameter = find_parameter(w->host, target);

        if (parameter_kind(parameter) == w->kind)
                want(w, NULL, target,
                     (parameter ? normalize(parameter, knob->value, w->arena) : NULL) ?: knob->value);
}

/* What is turned off comes first, as it may exclude what is turned on. */
static void devlink_want(Wants *w) {
        FOREACH(firmware, w->spec->firmware, w->spec->n_firmware) {
                Strings addresses = firmware_match(w, firmware);

                for (int off = true; off >= 0; off--)
                        FOREACH(pci, addresses.items, addresses.n)
                                FOREACH(knob, firmware->devlink, firmware->n_devlink)
                                        if (streq(knob->value, "false") == off)
                                                want_parameter(w, *pci, knob);
        }
}

static Reading devlink_get(const Host *host, const char *target, Arena *arena) {
        const DevlinkParameter *parameter = find_parameter(host, target);
        TargetParts parts = target_split(target);

        if (parameter)
                return (Reading){ .value = parameter->value,
                                  .instance = parameter->mode == DEVLINK_PERMANENT
                                                      ? card_instance(host, parts.head)
                                                      : 0 };
        if (!host_function(host, parts.head))
                return reading_unavailable(arena, "there is no PCI port %s", parts.head);

        return reading_unavailable(arena, "the driver of %s has no devlink parameter %s", parts.head,
                                   parts.rest);
}

static void devlink_assess(Step *step, const Plan *plan, const Host *host) {
        const DevlinkParameter *parameter = find_parameter(host, step->target);

        if (parameter && !normalize(parameter, step->to, plan->arena))
                step_refuse(step, plan, "it is a %s, which \"%s\" is not",
                            word_of(&devlink_type_words, parameter->type), step->to);
}

static void init_assess(Step *step, const Plan *plan, const Host *host) {
        devlink_assess(step, plan, host);
        step_disturb_vfs(step, plan, host, target_split(step->target).head);
}

static void follow_other_protocol(Step *step, const Plan *plan, const Host *host) {
        TargetParts parts = target_split(step->target);
        const char *target = arena_printf(plan->arena, "%s/%s", parts.head,
                                          streq(parts.rest, "enable_roce") ? "enable_iwarp" : "enable_roce");
        const DevlinkParameter *other = find_parameter(host, target);

        if (streq(step->to, "true") && other && streq(other->value, "true") &&
            streq(plan_final_value(plan, &devlink_kind, target), "false"))
                step_hold(step, HOLD_FOLLOWS, NULL);
}

/* Where these are runtime parameters, a change destroys the RDMA device at once. The netdev stays. */
static void runtime_assess(Step *step, const Plan *plan, const Host *host) {
        TargetParts parts = target_split(step->target);

        devlink_assess(step, plan, host);
        if (!streq(parts.rest, "enable_roce") && !streq(parts.rest, "enable_iwarp") &&
            !streq(parts.rest, "enable_rdma"))
                return;

        step->destroys_device = true;
        if (host_device_at(host, parts.head))
                for (const Link *link = host_link_at(host, parts.head); link; link = link->next_at_pci)
                        step_disturb(step, plan, link->name);
        if (driver_of_function(host, parts.head)->habits & HABIT_ROCE_OR_IWARP)
                follow_other_protocol(step, plan, host);
}

static int parameter_set(const Host *host, const char *target, const char *value, Error *error) {
        return devlink_set(target_split(target).head, find_parameter(host, target), value, error);
}

/* A card in a LAG refuses both the parameter and the reload, so its port leaves the bond first. */
static bool leave_bonds(const Host *host, const char *pci) {
        bool left = false;

        FOREACH(link, host->links, host->n_links)
                if (streq(link->pci, pci) && link_is_bond(link->master_link) &&
                    link_set_master(link->ifindex, 0, NULL) >= 0)
                        left = true;
        return left;
}

/* Puts links that survived the reload back into their bonds. The engine sees to new ones. */
static void rejoin_bonds(const Host *host, const char *pci) {
        FOREACH(link, host->links, host->n_links)
                if (streq(link->pci, pci) && link_is_bond(link->master_link))
                        (void) link_set_master(link->ifindex, link->master_link->ifindex, NULL);
}

static bool is_on_function(const Attempt *attempt, const char *pci) {
        return streq(target_split(attempt->target).head, pci);
}

static int set_and_reload(const Host *host, const char *pci, const Attempt *attempts, size_t n,
                          Error *error) {
        int r = 0;

        FOREACH(attempt, attempts, n)
                if (r >= 0 && is_on_function(attempt, pci))
                        r = parameter_set(host, attempt->target, attempt->to, error);
        return r < 0 ? r : devlink_reload(pci, error);
}

static void reinitialize(const Host *host, const char *pci, Attempt *attempts, size_t n) {
        Error error;
        int r;

        r = set_and_reload(host, pci, attempts, n, &error);
        if (r == -EOPNOTSUPP && leave_bonds(host, pci)) {
                /* The driver takes the LAG apart in the background. */
                for (int i = 0; i < RELOAD_ATTEMPTS && r == -EOPNOTSUPP; i++) {
                        usleep(RELOAD_RETRY_USEC);
                        r = set_and_reload(host, pci, attempts, n, &error);
                }
                rejoin_bonds(host, pci);
        }

        /* A value that is left pending would read as if it were in force. */
        if (r < 0)
                FOREACH(attempt, attempts, n)
                        if (is_on_function(attempt, pci)) {
                                (void) parameter_set(host, attempt->target, attempt->from, NULL);
                                attempts_fail(attempt, 1, r, &error);
                        }
}

static void devlink_init_finish(const Host *host, Attempt *attempts, size_t n) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        Strings addresses = attempts_list_heads(attempts, n, arena);

        FOREACH(pci, addresses.items, addresses.n)
                reinitialize(host, *pci, attempts, n);
}

const Kind devlink_kind = {
        .name = "devlink",
        .flags = KIND_RESHAPES | KIND_SLOW, /* ice remakes its RDMA device for a change */
        .needs = OBSERVE_FIRMWARE,
        .keys = { "firmware" },
        .disturbs = DISTURBS_ASSESSED,
        .want = devlink_want,
        .get = devlink_get,
        .assess = runtime_assess,
        .set = parameter_set,
};

const Kind devlink_init_kind = {
        .name = "devlink-init",
        .flags = KIND_RESHAPES | KIND_SLOW | KIND_STAGED | KIND_ON_FUNCTION,
        .needs = OBSERVE_FIRMWARE,
        .keys = { "firmware" },
        .disturbs = DISTURBS_TARGET,
        .want = devlink_want,
        .get = devlink_get,
        .assess = init_assess,
        .finish = devlink_init_finish,
};

const Kind devlink_permanent_kind = {
        .name = "devlink-permanent",
        .flags = KIND_SLOW | KIND_PERSISTENT | KIND_ONE_WAY | KIND_FLASH,
        .disturbs = DISTURBS_NOTHING,
        .want = devlink_want,
        .get = devlink_get,
        .assess = devlink_assess,
        .set = parameter_set,
};
