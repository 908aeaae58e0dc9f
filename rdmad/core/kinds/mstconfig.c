/* SPDX-License-Identifier: MIT */

/* (mstconfig, 0000:18:00.0/LINK_TYPE_P1) → ETH
 *
 * The value is that of the next boot. The knobs belong to the card, so the target is its first function. */

#include <inttypes.h>

#include "host/mstconfig.h"
#include "kinds/firmware.h"
#include "model/lag.h"

static const char *first_function(const Host *host, const char *pci) {
        FOREACH(function, host->functions, host->n_functions)
                if (!function->physical && same_card(function->pci, pci) && strcmp(function->pci, pci) < 0)
                        pci = function->pci;
        return pci;
}

/* mstconfig reads any number as hexadecimal for a knob that it prints so: "0x10(16)". */
static void want_knob(Wants *w, const char *pci, const NamedValue *wanted) {
        const PciFunction *function = host_function(w->host, pci);
        const FirmwareKnob *knob = function ? function_knob(function, wanted->name) : NULL;
        const char *value = wanted->value;
        uint64_t number;

        if (knob && startswith(knob->next, "0x") && parse_unsigned(value, UINT64_MAX, &number) >= 0)
                value = arena_printf(w->arena, "0x%" PRIX64, number);
        want(w, NULL, arena_printf(w->arena, "%s/%s", pci, wanted->name), value);
}

static void mstconfig_want(Wants *w) {
        FOREACH(firmware, w->spec->firmware, w->spec->n_firmware) {
                Strings addresses = firmware_match(w, firmware);

                FOREACH(pci, addresses.items, addresses.n)
                        FOREACH(knob, firmware->mstconfig, firmware->n_mstconfig)
                                want_knob(w, first_function(w->host, *pci), knob);
        }
}

/* Some cards report DEVICE_DEFAULT as the current value of an untouched knob, at every boot. */
static bool awaits_reboot(const FirmwareKnob *knob) {
        return knob->current && !streq(knob->current, knob->next) &&
               !(startswith(knob->current, "DEVICE_DEFAULT(") && streq(knob->next, knob->factory));
}

static Reading read_knob(const Host *host, const char *target, Arena *arena) {
        TargetParts parts = target_split(target);
        const PciFunction *function = host_function(host, parts.head);

        if (!function)
                return reading_unavailable(arena, "there is no PCI port %s", parts.head);
        if (!function->knobs_read)
                return (Reading){ .why = "the firmware has not been read yet", .unread = true };
        if (function->knobs_error)
                return (Reading){ .why = function->knobs_error };

        const FirmwareKnob *knob = function_knob(function, parts.rest);
        if (!knob)
                return reading_unavailable(arena, "the card has no knob %s", parts.rest);

        return (Reading){ .value = knob->next,
                          .current = knob->current,
                          .awaits_reboot = awaits_reboot(knob) };
}

static Reading mstconfig_get(const Host *host, const char *target, Arena *arena) {
        Reading reading = read_knob(host, target, arena);

        reading.instance = card_instance(host, target_split(target).head);
        return reading;
}

/* One call for each card: that spares the flash, and some knobs are valid only together. */
static void for_each_card(const Host *host, Attempt *attempts, size_t n, bool write) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        Strings cards = attempts_list_heads(attempts, n, arena);

        FOREACH(pci, cards.items, cards.n) {
                Strings words = {};
                Error error;

                FOREACH(attempt, attempts, n) {
                        TargetParts parts = target_split(attempt->target);

                        if (streq(parts.head, *pci))
                                strings_add(
                                        arena, &words,
                                        write ? arena_printf(arena, "%s=%s", parts.rest,
                                                             mstconfig_value_argument(arena, attempt->to))
                                              : parts.rest);
                }

                int r = (write ? mstconfig_set : mstconfig_query)(host, *pci, &words, &error);
                FOREACH(attempt, attempts, n)
                        if (streq(target_split(attempt->target).head, *pci))
                                attempts_fail(attempt, 1, r, &error);
        }
}

static void mstconfig_read(const Host *host, Attempt *attempts, size_t n) {
        for_each_card(host, attempts, n, false);
}

static void mstconfig_write(const Host *host, Attempt *attempts, size_t n) {
        for_each_card(host, attempts, n, true);
}

const Kind mstconfig_kind = {
        .name = "mstconfig",
        .flags = KIND_SLOW | KIND_PERSISTENT | KIND_ONE_WAY | KIND_FLASH,
        .disturbs = DISTURBS_NOTHING,
        .want = mstconfig_want,
        .get = mstconfig_get,
        .equal = mstconfig_value_equal,
        .read = mstconfig_read,
        .finish = mstconfig_write,
};
