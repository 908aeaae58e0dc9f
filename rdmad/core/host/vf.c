/* SPDX-License-Identifier: MIT */

#include <linux/if_link.h>
#include <linux/rtnetlink.h>
#include <netinet/ether.h>
#include <stdlib.h>

#include "base/file.h"
#include "host/netlink.h"
#include "host/vf.h"

typedef struct VfDump {
        Host *host;
        Link *link;
} VfDump;

static const char *guid_text(const struct nlattr *attribute, Arena *arena) {
        struct ifla_vf_guid guid = {};

        nla_memcpy(&guid, attribute, sizeof(guid));
        return arena_printf(arena, "%04x:%04x:%04x:%04x", (uint16_t) (guid.guid >> 48),
                            (uint16_t) (guid.guid >> 32), (uint16_t) (guid.guid >> 16),
                            (uint16_t) guid.guid);
}

static void add_vf(Host *host, Link *link, struct nlattr *nest) {
        struct nlattr *info[IFLA_VF_MAX + 1];
        struct ifla_vf_trust trust = { .setting = UINT32_MAX };
        struct ifla_vf_mac mac = {};
        Arena *arena = host->arena;

        NETLINK_PARSE_NEST(info, nest);
        nla_memcpy(&mac, info[IFLA_VF_MAC], sizeof(mac));
        nla_memcpy(&trust, info[IFLA_VF_TRUST], sizeof(trust));

        if (link->layer == LAYER_INFINIBAND && info[IFLA_VF_IB_NODE_GUID]) {
                const char *node = guid_text(info[IFLA_VF_IB_NODE_GUID], arena),
                           *port = guid_text(info[IFLA_VF_IB_PORT_GUID], arena);

                link_add_value(host, link, arena_printf(arena, "vf%u.guid", mac.vf), "%s",
                               streq(node, port) ? node : arena_printf(arena, "%s %s", node, port));
        }
        if (link->layer != LAYER_ETHERNET)
                return;

        link_add_value(host, link, arena_printf(arena, "vf%u.mac", mac.vf), "%02x:%02x:%02x:%02x:%02x:%02x",
                       mac.mac[0], mac.mac[1], mac.mac[2], mac.mac[3], mac.mac[4], mac.mac[5]);
        if (trust.setting != UINT32_MAX)
                link_add_value(host, link, arena_printf(arena, "vf%u.trust", mac.vf),
                               trust.setting ? "on" : "off");
}

static void on_link(struct nlmsghdr *reply, void *userdata) {
        struct nlattr *count = nlmsg_find_attr(reply, sizeof(struct ifinfomsg), IFLA_NUM_VF), *entry;
        struct nlattr *list = nlmsg_find_attr(reply, sizeof(struct ifinfomsg), IFLA_VFINFO_LIST);
        const VfDump *dump = userdata;
        int left;

        if (count)
                link_add_value(dump->host, dump->link, "vfs", "%u", nla_get_u32(count));
        if (list)
                nla_for_each_nested(entry, list, left)
                        add_vf(dump->host, dump->link, entry);
}

static struct nl_msg *link_message(int type, const Link *link) {
        return netlink_message(type, 0, &(struct ifinfomsg){ .ifi_index = (int) link->ifindex },
                               sizeof(struct ifinfomsg));
}

void vfs_observe(Host *host) {
        FOREACH(link, host->links, host->n_links) {
                const PciFunction *function = host_function(host, link->pci);

                if (!link_is_tunable(host, link) || link->parent || (function && function->vfs <= 0))
                        continue;

                struct nl_msg *message = link_message(RTM_GETLINK, link);
                nla_put_u32(message, IFLA_EXT_MASK, RTEXT_FILTER_VF | RTEXT_FILTER_SKIP_STATS);
                (void) netlink_request(NETLINK_ROUTE, message, on_link, &(VfDump){ host, link }, NULL);
        }
}

static uint64_t guid_parse(const char *text) {
        uint64_t guid = 0;

        for (size_t i = 0; i < 4 && strlen(text) > 5 * i; i++)
                guid = guid << 16 | strtoul(text + 5 * i, NULL, 16);
        return guid;
}

static int submit(const Link *link, int attribute, const void *data, size_t size, Error *error) {
        struct nl_msg *message = link_message(RTM_SETLINK, link);
        struct nlattr *list = nla_nest_start(message, IFLA_VFINFO_LIST),
                      *info = nla_nest_start(message, IFLA_VF_INFO);

        nla_put(message, attribute, (int) size, data);
        nla_nest_end(message, info);
        nla_nest_end(message, list);
        return netlink_request(NETLINK_ROUTE, message, NULL, NULL, error);
}

int vf_set(const Link *link, const char *name, const char *value, Error *error) {
        struct ifla_vf_mac mac = { .vf = (uint32_t) strtoul(name + strlen("vf"), NULL, 10) };
        int r;

        if (endswith(name, ".trust"))
                return submit(link, IFLA_VF_TRUST, &(struct ifla_vf_trust){ mac.vf, streq(value, "on") },
                              sizeof(struct ifla_vf_trust), error);
        if (endswith(name, ".mac")) {
                (void) ether_aton_r(value, (struct ether_addr *) mac.mac);
                return submit(link, IFLA_VF_MAC, &mac, sizeof(mac), error);
        }

        /* The kernel takes one GUID for each request. */
        const char *port = strchr(value, ' ') ? strchr(value, ' ') + 1 : value;
        r = submit(link, IFLA_VF_IB_NODE_GUID, &(struct ifla_vf_guid){ mac.vf, guid_parse(value) },
                   sizeof(struct ifla_vf_guid), error);
        return r < 0 ? r
                     : submit(link, IFLA_VF_IB_PORT_GUID, &(struct ifla_vf_guid){ mac.vf, guid_parse(port) },
                              sizeof(struct ifla_vf_guid), error);
}

int vf_bind_anew(const PciFunction *vf, Error *error) {
        _cleanup_free_ char *driver = xasprintf("/sys/bus/pci/drivers/%s", vf->driver);
        int r;

        r = attribute_write(driver, "unbind", vf->pci);
        if (r >= 0)
                r = attribute_write(driver, "bind", vf->pci);
        return r < 0 ? error_set(error, r, "cannot bind %s to %s anew: %m", vf->pci, vf->driver) : 0;
}
