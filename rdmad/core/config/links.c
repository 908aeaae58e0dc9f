/* SPDX-License-Identifier: MIT */

#include "config/links.h"
#include "config/port.h"

#define BONDS_MAX 64U
#define BOND_MEMBERS_MAX 32U
#define MIIMON_DEFAULT 100
#define MIIMON_MAX 60000
#define VFS_MAX 65535

static BondMode read_bond_mode(Reader *reader, const Value *value) {
        const Words *modes = WORDS(NULL, "active-backup", "balance-xor", NULL, "802.3ad");
        const char *word = read_string(reader, value);

        if (word_find(modes, word) < 0 && word_find(&bond_mode_words, word) >= 0)
                reader_fail(reader, value,
                            "RDMA does not work over mode \"%s\"; use 802.3ad, active-backup or balance-xor",
                            word);

        return (BondMode) read_word(reader, value, modes, BOND_802_3AD);
}

static BondOptions read_bond_options(Reader *reader, const Value *group) {
        const Value *rate = value_member(group, "lacp_rate"),
                    *policy = value_member(group, "xmit_hash_policy");
        BondOptions o = { .mode = read_bond_mode(reader, read_required(reader, group, "mode")) };

        o.miimon = (uint32_t) read_integer(reader, value_member(group, "miimon"), 1, MIIMON_MAX,
                                           MIIMON_DEFAULT);

        /* Where an option does not apply, it stays at the kernel's default, which is what reads back. */
        if (o.mode == BOND_802_3AD)
                o.lacp_rate = (LacpRate) read_word(reader, rate, &lacp_rate_words, LACP_FAST);
        else if (rate)
                reader_fail(reader, rate, "\"lacp_rate\" applies only to mode \"802.3ad\"");

        if (o.mode != BOND_ACTIVE_BACKUP)
                o.xmit_hash_policy = (HashPolicy) read_word(reader, policy, &hash_policy_words,
                                                            HASH_LAYER3_4);
        else if (policy)
                reader_fail(reader, policy, "\"xmit_hash_policy\" does not apply to mode \"active-backup\"");

        return o;
}

static void read_bond_members(Reader *reader, const Value *list, BondSpec *bond) {
        if (!read_list(reader, list, BOND_MEMBERS_MAX))
                return;
        if (value_length(list) == 0)
                reader_fail(reader, list, "a bond needs at least one member");

        VALUE_FOREACH(entry, list)
                *ARENA_APPEND(reader->arena, bond->members, bond->n_members) = read_port_name(reader, entry);
}

void read_bonds(Reader *reader, const Value *list, Spec *spec) {
        Map names = { .arena = reader->arena, .any_case = true };

        if (!read_list(reader, list, BONDS_MAX))
                return;

        spec->n_bonds = 0;
        VALUE_FOREACH(entry, list) {
                if (!read_group(reader, entry,
                                WORDS("name", "mode", "members", "miimon", "lacp_rate", "xmit_hash_policy")))
                        return;

                BondSpec bond = { .name = read_netdev(reader, read_required(reader, entry, "name")) };
                bond.options = read_bond_options(reader, entry);
                read_bond_members(reader, read_required(reader, entry, "members"), &bond);
                if (reader->failed)
                        return;

                const Value *first = map_add(&names, bond.name, entry);
                if (first)
                        reader_fail_duplicate(reader, "bond", bond.name, entry, first);

                *ARENA_APPEND(reader->arena, spec->bonds, spec->n_bonds) = bond;
        }
}

void read_sriov(Reader *reader, const Value *list, Spec *spec) {
        Map ports = { .arena = reader->arena };

        if (!read_list(reader, list, LIST_ENTRIES_MAX))
                return;

        spec->n_sriov = 0;
        VALUE_FOREACH(entry, list) {
                if (!read_group(reader, entry, WORDS("port", "vfs", "mac", "guid", "trust")))
                        return;

                SriovSpec sriov = { .port = read_port(reader, read_required(reader, entry, "port")) };
                sriov.vfs = (uint32_t) read_integer(reader, read_required(reader, entry, "vfs"), 0, VFS_MAX,
                                                    0);
                sriov.mac = read_word(reader, value_member(entry, "mac"), WORDS(NULL, "auto"), 0);
                sriov.guid = read_word(reader, value_member(entry, "guid"), WORDS(NULL, "auto"), 0);
                if (value_member(entry, "trust"))
                        sriov.trust = answer_of(read_boolean(reader, value_member(entry, "trust"), false));

                if (sriov.port.by == PORT_BY_BOND)
                        reader_fail(reader, entry, "a bond cannot have virtual functions");
                if (sriov.port.by == PORT_BY_GUID || sriov.port.number > 0)
                        reader_fail(
                                reader, entry,
                                "virtual functions belong to a PCI function; name it by netdev, pci or mac alone");
                if (reader->failed)
                        return;

                const Value *first = map_add(&ports, sriov.port.value, entry);
                if (first)
                        reader_fail_duplicate(reader, "\"sriov\" port", sriov.port.value, entry, first);

                *ARENA_APPEND(reader->arena, spec->sriov, spec->n_sriov) = sriov;
        }
}

/* What is known of one node's links while they are checked. A link name, a PCI address and a MAC never look
 * alike, so a port's spelling is key enough. */
typedef struct Links {
        Reader *reader;
        Spec *spec;
        Network *networks;
        size_t n_networks;
        Map bonds;   /* by name */
        Map members; /* to their bond */
} Links;

/* A bond may be called by `netdev` too. One spelling lets networks that share it be found. */
static const BondSpec *links_resolve_bond(const Links *links, PortMatch *port) {
        if (port->by != PORT_BY_BOND && port->by != PORT_BY_NETDEV)
                return NULL;

        const BondSpec *bond = map_get(&links->bonds, port->value);
        if (!bond || (port->by == PORT_BY_NETDEV && !streq(bond->name, port->value)))
                return NULL;

        *port = (PortMatch){ .by = PORT_BY_BOND, .value = bond->name };
        return bond;
}

static bool fail_unknown_bond(const Links *links, const Network *network) {
        Nearest nearest = { .typed = network->spec.port.value };
        const Value *port = network_given(network, "port");

        FOREACH(bond, links->spec->bonds, links->spec->n_bonds)
                nearest_offer(&nearest, bond->name);

        if (nearest.word)
                return reader_fail_unknown(links->reader, port->at, "bond", nearest, NULL);
        return reader_fail(
                links->reader, port,
                "unknown bond \"%s\"; add it to \"bonds\", or use \"netdev\" if another tool makes it",
                nearest.typed);
}

/* Marks the bonds that this node can do without. */
static bool links_attach_networks(const Links *links, bool *ret_foreign) {
        bool ours[BONDS_MAX] = {};

        FOREACH(network, links->networks, links->n_networks) {
                NetworkSpec *n = &network->spec;
                const BondSpec *bond = links_resolve_bond(links, &n->port);

                if (!bond && n->joined && n->port.by == PORT_BY_BOND)
                        return fail_unknown_bond(links, network);
                if (!bond)
                        continue;
                if (n->joined && n->link == LINK_INFINIBAND && bond->options.mode != BOND_ACTIVE_BACKUP)
                        return reader_fail(links->reader, network_given(network, "port"),
                                           "InfiniBand links can be bonded only in mode \"active-backup\"");

                size_t i = (size_t) (bond - links->spec->bonds);
                ours[i] = ours[i] || n->joined;
                ret_foreign[i] = !ours[i];
        }
        return true;
}

static bool links_add_members(Links *links, const BondSpec *bond, const Value *entry) {
        const PortMatch *member = bond->members;

        VALUE_FOREACH(value, value_member(entry, "members")) {
                const BondSpec *first = map_add(&links->members, member->value, bond);

                if (first)
                        return reader_fail(links->reader, value, "%s is already a member of bond \"%s\"",
                                           member->value, first->name);
                if (map_get(&links->bonds, member->value))
                        return reader_fail(links->reader, value,
                                           "%s is a bond, so it cannot be a member of one", member->value);
                member++;
        }
        return true;
}

static const BondSpec *links_find_master(const Links *links, const PortMatch *port) {
        return port->by == PORT_BY_ADDRESS ? NULL : map_get(&links->members, port->value);
}

static bool links_check_sriov(const Links *links, const Value *list) {
        const SriovSpec *sriov = links->spec->sriov;

        VALUE_FOREACH(entry, list) {
                const BondSpec *master = links_find_master(links, &sriov->port);

                if (map_get(&links->bonds, sriov->port.value))
                        return reader_fail(links->reader, entry, "a bond cannot have virtual functions");
                if (master)
                        return reader_fail(
                                links->reader, entry,
                                "%s is a member of bond \"%s\"; virtual functions would keep the bond from becoming one RDMA device",
                                sriov->port.value, master->name);
                sriov++;
        }
        return true;
}

/* The key on which two networks that share a port disagree, or NULL. */
static const char *networks_clash(const NetworkSpec *a, const NetworkSpec *b) {
        if (a->link != b->link && a->link != LINK_IP && b->link != LINK_IP)
                return "link"; /* which covers "soft", as each link type has one driver */

        for (const Key *key = network_keys; key->name; key++) {
                if (key->shared == SHARED_FREELY)
                        continue;

                int32_t x = key_get(key, a), y = key_get(key, b);
                if (x != y && (key->shared == SHARED_ALWAYS || (x != key->initial && y != key->initial)))
                        return key->name;
        }

        FOREACH(value, a->values, a->n_values)
                if (!streq(value->name, "lossless") &&
                    !streq(value->value, network_value(b, value->name) ?: value->value))
                        return value->name;
        return NULL;
}

static bool links_check_port(const Links *links, const Network *network) {
        const NetworkSpec *n = &network->spec;
        const BondSpec *master = links_find_master(links, &n->port);

        if (master)
                return reader_fail(
                        links->reader, network_given(network, "port"),
                        "%s is a member of bond \"%s\", so network \"%s\" cannot use it; use port = { bond = \"%s\"; }",
                        n->port.value, master->name, n->name, master->name);

        for (const Network *other = links->networks; other < network; other++) {
                const char *name = network_value(n, "rdma_name");

                if (!other->spec.joined)
                        continue;
                if (name && streq(name, network_value(&other->spec, "rdma_name")) &&
                    n->port.by != PORT_BY_ADDRESS && n->port.by == other->spec.port.by &&
                    !streq(n->port.value, other->spec.port.value))
                        return reader_fail(
                                links->reader, network_given(network, "rdma_name"),
                                "networks \"%s\" and \"%s\" are on two ports, whose devices cannot both be called %s",
                                other->spec.name, n->name, name);
                if (!port_match_equal(&other->spec.port, &n->port))
                        continue;

                const char *key = networks_clash(&other->spec, n);
                if (key)
                        return reader_fail(
                                links->reader, network_given(network, key) ?: network_given(other, key) ?: network_given(network, "lossless") ?: network_given(network, "name"),
                                "networks \"%s\" and \"%s\" share the port %s, which can have only one \"%s\"",
                                other->spec.name, n->name, n->port.value, key);
        }
        return true;
}

static void spec_drop_bonds(Spec *spec, const bool *drop) {
        size_t n = 0;

        for (size_t i = 0; i < spec->n_bonds; i++)
                if (!drop[i])
                        spec->bonds[n++] = spec->bonds[i];
        spec->n_bonds = n;
}

bool links_resolve(Reader *reader, const Value *bonds, const Value *sriov, Network *networks,
                   size_t n_networks, Spec *spec) {
        Links links = {
                .reader = reader,
                .spec = spec,
                .networks = networks,
                .n_networks = n_networks,
                .bonds = { .arena = reader->arena, .any_case = true },
                .members = { .arena = reader->arena },
        };
        bool foreign[BONDS_MAX] = {};
        size_t i = 0;

        read_bonds(reader, bonds, spec);
        read_sriov(reader, sriov, spec);
        if (reader->failed)
                return false;

        FOREACH(bond, spec->bonds, spec->n_bonds)
                (void) map_add(&links.bonds, bond->name, bond);
        if (!links_attach_networks(&links, foreign))
                return false;

        for (const Value *entry = value_first(bonds); entry; entry = entry->next, i++)
                if (!foreign[i] && !links_add_members(&links, &spec->bonds[i], entry))
                        return false;

        FOREACH(network, networks, n_networks)
                if (network->spec.joined && !links_check_port(&links, network))
                        return false;
        if (!links_check_sriov(&links, sriov))
                return false;

        spec_drop_bonds(spec, foreign);
        return true;
}
