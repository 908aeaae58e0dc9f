/* SPDX-License-Identifier: MIT */

#include "model/keys.h"

#define MEMBER(name) .offset = offsetof(NetworkSpec, name), .size = sizeof(((NetworkSpec *) NULL)->name)
#define RDMA_ON_ETHERNET (1U << LINK_ROCE | 1U << LINK_IWARP)
#define ETHERNET (RDMA_ON_ETHERNET | 1U << LINK_IP)

// clang-format off
const Key network_keys[] = {
        { "name",     KEY_NAME, .cluster_wide = true },
        { "link",     KEY_WORD, .words = &link_type_words, MEMBER(link), .cluster_wide = true },
        { "subnet",   KEY_SUBNET, .cluster_wide = true },
        { "address",  KEY_ADDRESS, .cluster_wide = true },
        { "prefix",   KEY_PREFIX, .needs_subnet = true },
        { "gateway",  KEY_GATEWAY, .needs_subnet = true },
        { "routes",   KEY_ROUTES, .needs_subnet = true },
        { "port",     .type = KEY_PORT },
        { "soft",     KEY_SOFT, .links = RDMA_ON_ETHERNET },
        { "mtu",      KEY_MTU, MEMBER(mtu) },
        { "vlan",     KEY_INTEGER, 1, 4094, MEMBER(vlan), .links = ETHERNET },
        { "pkey",     KEY_PKEY, MEMBER(pkey), .links = 1U << LINK_INFINIBAND },
        { "roce",     KEY_WORD, .words = &roce_version_words, MEMBER(roce), .links = 1U << LINK_ROCE,
                      .shared = SHARED_IF_GIVEN },
        /* The ToS belongs to the RDMA port, so even two VLANs cannot differ in it. */
        { "dscp",     KEY_INTEGER, 0, 63, MEMBER(dscp), .initial = -1, .links = RDMA_ON_ETHERNET,
                      .shared = SHARED_IF_GIVEN },
        { "priority", KEY_INTEGER, 0, PRIORITIES - 1, MEMBER(priority), .initial = -1,
                      .links = RDMA_ON_ETHERNET, .shared = SHARED_IF_GIVEN },
        { "pfc",      KEY_PRIORITIES, MEMBER(pfc), .initial = -1, .links = ETHERNET },
        { "required", KEY_BOOLEAN, MEMBER(required), .initial = true },
        { "manage",   KEY_MANAGE, MEMBER(manage), .shared = SHARED_ALWAYS },
        { "takeover", KEY_BOOLEAN, MEMBER(takeover), .shared = SHARED_ALWAYS },
        {},
};

const Key node_keys[] = {
        { "version",    KEY_OTHER, .cluster_wide = true },
        { "cluster",    KEY_OTHER, .cluster_wide = true },
        { "nodes",      KEY_OTHER, .cluster_wide = true },
        { "nodes_file", KEY_OTHER, .cluster_wide = true },
        { "overrides",  KEY_OTHER, .cluster_wide = true },
        { "networks",   .type = KEY_NETWORKS },
        { "bonds",      .type = KEY_BONDS },
        { "memlock",    .type = KEY_MEMLOCK },
        { "hugepages",  .type = KEY_HUGEPAGES },
        { "firmware",   .type = KEY_FIRMWARE },
        { "sriov",      .type = KEY_SRIOV },
        { "sysctl",     .type = KEY_SYSCTL },
        { "modules",    .type = KEY_MODULES },
        { "profiles",   .type = KEY_PROFILES },
        { "etcd",       .type = KEY_ETCD },
        {},
};
// clang-format on

static_assert(ELEMENTSOF(network_keys) <= KEYS_MAX && ELEMENTSOF(node_keys) <= KEYS_MAX, "raise KEYS_MAX");

const Key *key_find(const Key *keys, const char *name) {
        for (; keys->name; keys++)
                if (streq(keys->name, name))
                        return keys;
        return NULL;
}

Words keys_list(const Key *keys, bool overridable_only, const char **room) {
        Words names = { .words = room };

        for (; keys->name; keys++)
                if (!overridable_only || !keys->cluster_wide)
                        room[names.n++] = keys->name;
        return names;
}

int32_t key_get(const Key *key, const NetworkSpec *network) {
        const void *member = (const char *) network + key->offset;

        return key->size == sizeof(bool) ? *(const bool *) member : *(const int32_t *) member;
}

void key_set(const Key *key, NetworkSpec *network, int32_t value) {
        void *member = (char *) network + key->offset;

        if (key->size == sizeof(bool))
                *(bool *) member = value;
        else
                *(int32_t *) member = value;
}

NetworkSpec network_new(const char *name, LinkType link) {
        NetworkSpec network = { .name = name };

        for (const Key *key = network_keys; key->name; key++)
                if (key->size > 0)
                        key_set(key, &network, key->initial);
        network.link = link;
        return network;
}
