/* SPDX-License-Identifier: MIT */

/* (vf, eth1/vf0.mac) → 02:5c:00:a1:b2:c3, and likewise vf0.guid and vf0.trust */

#include <stdlib.h>

#include "host/observe.h"
#include "host/vf.h"
#include "model/attachment.h"
#include "plan/step.h"

#define VF_BITS 10
#define SERIAL_TEXT "00:00:00"

/* 46 bits, of which the last 24 are the serial number in the card's own address, and the 10 before them the
 * VF's number. The rest is a hash, which keeps apart two cards of different makers that have the same serial
 * number. */
static uint64_t derive_mac(const Spec *spec, const Link *link, uint32_t vf) {
        const char *node = spec->self ? roster_string(&spec->roster, spec->self->name) : "",
                   *own = link->permanent_mac ?: link->name;
        size_t length = strlen(own), tail = link->permanent_mac ? MIN(length, strlen(SERIAL_TEXT)) : 0;
        uint64_t hash = hash_bytes(HASH_INIT + (vf >> VF_BITS), node, strlen(node)), serial = 0;

        /* IPoIB's address starts with a queue pair's number, which does not stay. */
        hash = hash_bytes(hash, own, link->layer == LAYER_INFINIBAND ? 0 : length - tail);
        for (size_t i = length - tail; i < length; i += 3)
                serial = serial << 8 | strtoul(own + i, NULL, 16);

        uint64_t bits = hash >> 52 << (24 + VF_BITS) | (uint64_t) (vf % (1U << VF_BITS)) << 24 |
                        ((tail > 0 ? serial : hash >> 16) & 0xffffff);

        /* The first byte ends in the bits for "local" and "not a group". */
        return bits >> 40 << 42 | UINT64_C(2) << 40 | (bits & 0xffffffffff);
}

static const char *mac_text(uint64_t mac, Arena *arena) {
        return arena_printf(arena, "%02x:%02x:%02x:%02x:%02x:%02x", (uint8_t) (mac >> 40),
                            (uint8_t) (mac >> 32), (uint8_t) (mac >> 24), (uint8_t) (mac >> 16),
                            (uint8_t) (mac >> 8), (uint8_t) mac);
}

/* As an EUI-64 is made of a MAC. */
static const char *guid_text(uint64_t mac, Arena *arena) {
        return arena_printf(arena, "%04x:%02xff:fe%02x:%04x", (uint16_t) (mac >> 32), (uint8_t) (mac >> 24),
                            (uint8_t) (mac >> 16), (uint16_t) mac);
}

static void want_value(Wants *w, const Link *link, uint32_t vf, const char *name, const char *value) {
        want(w, NULL, arena_printf(w->arena, "%s/vf%u.%s", link->name, vf, name), value);
}

/* On Ethernet a driver derives the GUID from the MAC. InfiniBand has neither a MAC nor trust. */
static void want_on_link(Wants *w, const SriovSpec *sriov, const Link *link) {
        for (uint32_t vf = 0; vf < sriov->vfs; vf++) {
                uint64_t mac = derive_mac(w->spec, link, vf);

                if (link->layer == LAYER_INFINIBAND && sriov->guid)
                        want_value(w, link, vf, "guid", guid_text(mac, w->arena));
                if (link->layer == LAYER_ETHERNET && (sriov->mac || sriov->guid))
                        want_value(w, link, vf, "mac", mac_text(mac, w->arena));
                if (link->layer == LAYER_ETHERNET && sriov->trust)
                        want_value(w, link, vf, "trust", sriov->trust == ANSWER_YES ? "on" : "off");
        }
}

static void vf_want(Wants *w) {
        FOREACH(sriov, w->spec->sriov, w->spec->n_sriov) {
                const Link *link = link_find(w->host, &sriov->port);

                if (link)
                        want_on_link(w, sriov, link);
                else if (sriov->guid && host_device_at(w->host, sriov->port.value))
                        plan_warn(
                                w->plan,
                                "the GUIDs of the VFs of %s are set through its netdev, and it has none; add ib_ipoib to `modules`",
                                sriov->port.value);
        }
}

static const PciFunction *find_vf(const Host *host, const char *target) {
        const Link *link = target_link(host, target);
        int32_t number = (int32_t) text_number(startswith(target_split(target).rest, "vf") ?: "0");

        return link && link->pci ? FIND(vf, host->functions, host->n_functions,
                                        vf->vf_number == number && streq(vf->physical, link->pci))
                                 : NULL;
}

static Reading vf_get(const Host *host, const char *target, Arena *arena) {
        return reading_of_value(host, target, target_split(target).rest, "such setting for that VF", arena);
}

static void vf_assess(Step *step, const Plan *plan, const Host *host) {
        const Link *link = target_link(host, step->target);
        const PciFunction *vf = find_vf(host, step->target);

        /* New VFs have new values. */
        if (link && step_follow(step, plan, &sriov_kind, link->pci ?: link->name))
                return;

        /* ice resets a VF for trust too, but its devices stay. */
        if (vf && endswith(step->target, ".trust") && host_link_at(host, vf->pci))
                step_disturb(step, plan, host_link_at(host, vf->pci)->name);
        else if (vf)
                step_disturb(step, plan, vf->pci);
}

static int set_value(const Host *host, const char *target, const char *value, Error *error) {
        return vf_set(target_link(host, target), target_split(target).rest, value, error);
}

/* A guest's driver reads the address when the guest starts. */
static void vf_finish(const Host *host, Attempt *attempts, size_t n) {
        FOREACH(attempt, attempts, n) {
                const PciFunction *vf = find_vf(host, attempt->target);

                if (attempt->result >= 0 && !endswith(attempt->target, ".trust") && vf && vf->driver &&
                    !function_is_under_vfio(vf))
                        attempt->result = vf_bind_anew(vf, &attempt->error);
        }
}

const Kind vf_kind = {
        .name = "vf",
        .flags = KIND_ON_LINK | KIND_RESHAPES | KIND_SLOW | KIND_STAGED | KIND_ONE_ROW,
        .needs = OBSERVE_VFS,
        .keys = { "sriov" },
        .manage = MANAGE_RDMA,
        .disturbs = DISTURBS_ASSESSED,
        .finding = "tuning.mismatch",
        .title = "the value",
        .want = vf_want,
        .get = vf_get,
        .assess = vf_assess,
        .set = set_value,
        .finish = vf_finish,
};
