/* SPDX-License-Identifier: MIT */

#include <linux/rtnetlink.h>
#include <stdio.h>

#include "base/log.h"
#include "host/netlink.h"
#include "host/route.h"
#include "model/driver.h"
#include "rdmactl/cli/output.h"
#include "rdmactl/cli/recorded.h"
#include "rdmactl/cli/view.h"
#include "rdmactl/doctor/profile.h"
#include "rdmactl/verbs/init-tuning.h"

#define ROCE_HEADERS 96U

/* One network of the file that is being drafted. */
typedef struct Draft {
        const char *name;
        const char *settings, *tuning;
        const Link *link;
        Prefix own;  /* the address that the link has, if any */
        Prefix made; /* else a subnet that is free here, if the port has a netdev */
} Draft;

typedef struct Drafts {
        const Host *host;
        Profiles profiles;
        Arena *arena;
        Draft *items;
        size_t n;
        size_t n_efa; /* such devices need no network */
        unsigned n_subnets_tried;
        bool out_of_subnets;
} Drafts;

static const Prefix *routable_address(const Link *link) {
        FOREACH(entry, link->addresses, link->n_addresses)
                if (!address_is_link_local(&entry->prefix.address))
                        return &entry->prefix;
        return NULL;
}

static void add_route(const Route *route, uint32_t ifindex, void *userdata) {
        Host *host = userdata;

        *APPEND(host, routes) = *route;
}

/* An observation omits a large table's routes by other links, which are the ones that matter here. */
static void on_route(struct nlmsghdr *reply, void *host) {
        (void) route_parse(reply, &(Route){}, add_route, host);
}

/* A default route, whole or in the halves that a VPN makes of it, says nothing of who has an address. */
static bool subnet_is_taken(const Host *host, const Prefix *subnet) {
        FOREACH(route, host->routes, host->n_routes)
                if (prefix_contains(subnet, &route->gateway) ||
                    (route->destination.length > 1 && prefix_overlaps(&route->destination, subnet)))
                        return true;

        /* A link that is down has no route for its addresses. */
        FOREACH(link, host->links, host->n_links)
                FOREACH(entry, link->addresses, link->n_addresses)
                        if (prefix_overlaps(&entry->prefix, subnet))
                                return true;
        return false;
}

/* The next /16 that is free, in the ranges that are set aside for networks of one's own. */
static Prefix free_subnet(Drafts *d) {
        static const struct {
                uint8_t high, first, last;
        } ranges[] = {
                { 10, 100, 255 }, { 10, 0, 99 }, { 172, 16, 31 }, { 192, 168, 168 }, { 100, 64, 127 }
        };
        unsigned n = 0;

        FOREACH(range, ranges, ELEMENTSOF(ranges))
                for (unsigned low = range->first; low <= range->last; low++) {
                        uint8_t bytes[4] = { range->high, (uint8_t) low };
                        Prefix subnet = { address_from_raw(AF_INET, bytes), 16 };

                        if (++n > d->n_subnets_tried && !subnet_is_taken(d->host, &subnet)) {
                                d->n_subnets_tried = n;
                                return subnet;
                        }
                }

        d->out_of_subnets = true;
        return (Prefix){};
}

/* Returns nothing if the link's own MTU is enough. */
static const char *mtu_setting(const Drafts *d, const Link *link) {
        uint32_t mtu = 0;

        FOREACH(profile, d->profiles.items, d->profiles.n)
                if (profile->roce_mtu > 0)
                        mtu = MAX(mtu, profile->roce_mtu + ROCE_HEADERS);

        return link->layer == LAYER_ETHERNET && link->mtu < mtu ? arena_printf(d->arena, " mtu = %u;", mtu)
                                                                : "";
}

/* A link that has an address already is someone else's to configure, so it gets manage = "rdma". */
/* A routed rail has a /31 or a /30 for each node. The narrowest route that covers it leads to the others. */
static Prefix find_subnet(const Host *host, const Link *link, const Prefix *own) {
        const Prefix *best = NULL;

        if (address_bits(&own->address) - own->length <= 2)
                FOREACH(route, host->routes, host->n_routes)
                        if (streq(route->netdev, link->name) && route->destination.length > 1 &&
                            route->destination.length < own->length &&
                            prefix_contains(&route->destination, &own->address) &&
                            (!best || route->destination.length > best->length))
                                best = &route->destination;
        return best ? *best : prefix_masked(&own->address, own->length);
}

static void add_draft(Drafts *d, const Link *link, const char *port, const char *settings) {
        if (link && FIND(draft, d->items, d->n, draft->link == link))
                return;

        Draft draft = { .name = arena_printf(d->arena, "rail%zu", d->n), .link = link };
        const Prefix *own = link ? routable_address(link) : NULL;

        if (link)
                settings = arena_printf(d->arena, "%s%s", settings, mtu_setting(d, link));
        if (own) {
                Prefix subnet = find_subnet(d->host, link, own);

                draft.own = *own;
                if (subnet.length != own->length)
                        settings = arena_printf(d->arena, " prefix = %u;%s", own->length, settings);
                settings = arena_printf(d->arena, " subnet = \"%s\";%s manage = \"rdma\";",
                                        PREFIX_TEXT(&subnet), settings);
        } else if (link) {
                draft.made = free_subnet(d);
                settings = arena_printf(d->arena, " subnet = \"%s\";%s%s", PREFIX_TEXT(&draft.made),
                                        settings, link->manager ? " takeover = true;" : "");
        }

        draft.settings = arena_printf(d->arena, "port = { %s };%s", port, settings);
        *LIST_APPEND(d->arena, d) = draft;
}

static void draft_link(Drafts *d, const Link *link, const char *settings) {
        add_draft(d, link, arena_printf(d->arena, "netdev = %s;", config_quote(d->arena, link->name)),
                  settings);
}

static void draft_port(Drafts *d, const Device *device, const Port *port) {
        const Link *own = host_link(d->host, port->netdev);
        const char *settings = port->layer == LAYER_INFINIBAND ? " link = \"infiniband\";"
                               : streq(device->protocol, "iw") ? " link = \"iwarp\";"
                                                               : "";
        const Link *member = link_is_under_netvsc(own) ? own : host_link_at(d->host, device->pci);
        size_t first = d->n;
        bool addressed = false, under_netvsc = link_is_under_netvsc(member);

        /* Azure's accelerated networking gives the management link such a port, which it may take away at
         * any time. */
        if (port->internal || (under_netvsc && port->n_gids == 0))
                return;
        if (driver_of_device(d->host, device)->habits & HABIT_NEEDS_NO_NETWORK) {
                d->n_efa++;
                return;
        }
        if (under_netvsc)
                own = member->master_link;

        if (device->soft)
                settings = arena_printf(d->arena, "%s soft = %s;", settings,
                                        config_quote(d->arena, device->soft));
        if (under_netvsc || (port->state == PORT_DOWN && (!own || own->up)))
                settings = arena_printf(d->arena, "%s required = false;", settings);

        FOREACH(link, d->host->links, d->host->n_links) {
                bool is_ours = link == own || link_is_bond(link) || link->vlan >= 0 || link->pkey >= 0;

                if (is_ours && routable_address(link) && port_serves(d->host, device, port, link)) {
                        draft_link(d, link, settings);
                        addressed = true;
                }
        }

        if (!addressed && own)
                draft_link(d, host_link(d->host, own->master) ?: own, settings);
        else if (!addressed && port->layer == LAYER_INFINIBAND && device->guid)
                add_draft(d, NULL,
                          arena_printf(d->arena, "guid = %s; number = %u;",
                                       config_quote(d->arena, device->guid), port->number),
                          settings);

        for (size_t i = first; i < d->n; i++)
                d->items[i].tuning = draft_tuning(d->host, device, port, d->arena);
}

static void draft_soft(Drafts *d) {
        const Link *best = NULL;
        int best_score = 0;

        FOREACH(link, d->host->links, d->host->n_links) {
                int score = 1 + link->carrier + 2 * !!routable_address(link);

                if (link->layer == LAYER_ETHERNET && (!link->kind || link_is_bond(link)) && !link->master &&
                    score > best_score) {
                        best = link;
                        best_score = score;
                }
        }
        if (best)
                draft_link(d, best, " soft = \"rxe\";");
}

static const char *address_for(const Draft *draft, uint32_t id, bool is_self, Arena *arena) {
        Address address = draft->made.address;

        if (!draft->link)
                return "none";
        if (address_is_set(&draft->own.address))
                return is_self ? arena_strdup(arena, ADDRESS_TEXT(&draft->own.address)) : "auto";

        address.bytes[14] = (uint8_t) ((id + 1) >> 8);
        address.bytes[15] = (uint8_t) (id + 1);
        return arena_strdup(arena, ADDRESS_TEXT(&address));
}

static void write_nodes(FILE *f, const Drafts *d, const Spec *cluster) {
        const Roster *roster = &cluster->roster;

        fputs("\nnodes = (\n", f);
        FOREACH(node, roster->nodes, roster->n_nodes) {
                fprintf(f, "  { name = \"%s\"; addresses = {", roster_string(roster, node->name));
                FOREACH(draft, d->items, d->n)
                        fprintf(f, " %s = \"%s\";", draft->name,
                                address_for(draft, node->id, node == cluster->self, d->arena));
                fprintf(f, " }; }%s\n", node + 1 < roster->nodes + roster->n_nodes ? "," : "");
        }
        fputs(");\n", f);
}

/* One entry for each size. It has the largest count, on every NUMA node if the profiles differ on where. */
static Spec merge_settings(const Drafts *d) {
        Spec all = {};

        FOREACH(profile, d->profiles.items, d->profiles.n) {
                const Spec *own = &profile->settings;

                strings_add(d->arena, &all.profiles, profile->name);
                FOREACH(module, own->modules.items, own->modules.n)
                        strings_add(d->arena, &all.modules, *module);

                FOREACH(pages, own->hugepages, own->n_hugepages) {
                        HugepagesSpec *same = FIND(known, all.hugepages, all.n_hugepages,
                                                   known->size == pages->size);

                        if (!same)
                                *(same = ARENA_APPEND(d->arena, all.hugepages, all.n_hugepages)) = *pages;

                        same->count = MAX(same->count, pages->count);
                        same->numa = same->numa == pages->numa ? same->numa : NUMA_EACH;
                }
        }
        return all;
}

static void write_names(FILE *f, const char *key, const Strings *names, Arena *arena) {
        Strings words = {};

        FOREACH(name, names->items, names->n)
                strings_add(arena, &words, config_quote(arena, *name));
        if (words.n > 0)
                fprintf(f, "%s = [%s];\n", key, strings_join(arena, &words, ", "));
}

static void write_profiles(FILE *f, const Drafts *d) {
        static const char *const numa[] = {
                [NUMA_SPREAD] = "", [NUMA_EACH] = " numa = \"each\";", [NUMA_NIC] = " numa = \"nic\";"
        };
        Spec all = merge_settings(d);
        Strings pools = {};

        if (d->profiles.n == 0)
                return;

        fputs("\n# `rdmactl doctor` checks these, and names what they need that no setting gives.\n", f);
        write_names(f, "profiles", &all.profiles, d->arena);
        write_names(f, "modules", &all.modules, d->arena);

        FOREACH(pages, all.hugepages, all.n_hugepages)
                strings_addf(d->arena, &pools, "{ size = \"%s\"; count = %u;%s }", SIZE_TEXT(pages->size),
                             pages->count, numa[pages->numa]);
        if (pools.n > 0)
                fprintf(f, "hugepages = ( %s );\n", strings_join(d->arena, &pools, ", "));

        if (FIND(profile, d->profiles.items, d->profiles.n, profile_needs(profile, NEED_SHM_HUGEPAGES)))
                fputs("sysctl = [\"kernel.shmmax=" SHM_UNLIMITED "\", \"kernel.shmall=" SHM_UNLIMITED
                      "\"];\n",
                      f);
}

static char *write_file(const Drafts *d, const Spec *cluster) {
        char *text = NULL;
        size_t size;
        FILE *f = must_have(open_memstream(&text, &size));

        fputs("# From `rdmactl init`. Check it with `rdmactl plan FILE`, then save it as " CONFIG_FILE ".\n"
              "version = 1;\n\n",
              f);
        if (d->n_efa > 0)
                fprintf(f,
                        "# EFA needs no network: programs use its %zu device%s without a link or an address.\n",
                        d->n_efa, plural(d->n_efa));
        if (d->n > 0)
                fputs("# For the largest RDMA MTU, add mtu = 4200 where the switch allows it.\n", f);

        fputs("networks = (\n", f);
        FOREACH(draft, d->items, d->n) {
                fprintf(f, "  { name = \"%s\"; %s", draft->name, draft->settings);
                if (!cluster)
                        fprintf(f, " address = \"%s\";", address_for(draft, 0, false, d->arena));
                fprintf(f, "%s }%s\n", draft->tuning ?: "", draft + 1 < d->items + d->n ? "," : "");
        }
        fputs(");\n", f);

        if (cluster)
                write_nodes(f, d, cluster);
        fputs("\nmemlock = { limit = \"unlimited\"; };\n", f);
        fputs(draft_node_tuning(d->host, d->arena), f);
        write_profiles(f, d);
        fclose(f);
        return must_have(text);
}

static int load_text(const char *origin, const char *text, const Host *host, Spec **ret, Error *error) {
        _cleanup_(sources_freep) Sources *sources = sources_new_from_text(origin, text);
        Identity identity = host_identity(host, host->arena);

        return config_load(sources, &identity, ret, error);
}

/* --nodes has the file's syntax for names and ranges, so the file's parser reads it. */
static int load_names(const char *list, const Host *host, Spec **ret, Error *error) {
        Strings rows = {};

        while (*list) {
                size_t n = 0;

                for (bool in_range = false; list[n] && (in_range || !strchr(", ", list[n])); n++)
                        in_range = list[n] == '[' || (in_range && list[n] != ']');
                if (n > 0)
                        *LIST_APPEND(host->arena, &rows) = arena_printf(
                                host->arena, "{ name = %s; }",
                                config_quote(host->arena, arena_strndup(host->arena, list, n)));
                list += n + (list[n] != '\0');
        }
        if (rows.n == 0)
                return usage_error(error, "--nodes names no node");

        const char *text = arena_printf(host->arena, "version = 1; nodes = (%s);",
                                        strings_join(host->arena, &rows, ","));
        return load_text("--nodes", text, host, ret, error) < 0 ? -EDOM : 0;
}

static int init_run(const Args *args, Error *error) {
        _cleanup_(spec_freep) Spec *cluster = NULL, *checked = NULL;
        _cleanup_(view_done) View view = {};
        _cleanup_free_ char *text = NULL;
        int r;

        r = view_load(&view, args,
                      &(ViewOptions){ .flags = OBSERVE_ALL_LINKS | OBSERVE_TUNING, .lenient = true }, error);
        if (r >= 0 && view.host->routes_omitted && !args->from)
                r = netlink_dump(netlink_dump_message(RTM_GETROUTE, 0), SIZE_MAX, on_route, view.host,
                                 error);
        if (r >= 0 && args_flag(args, "nodes"))
                r = load_names(args_text(args, "nodes"), view.host, &cluster, error);
        if (r < 0)
                return r;

        Drafts drafts = { .host = view.host, .arena = args->arena };
        Strings profiles = args_list(args, "profile");

        r = profiles_load(&profiles, args->arena, &drafts.profiles, error);
        if (r < 0)
                return r;

        FOREACH(device, view.host->devices, view.host->n_devices)
                FOREACH(port, device->ports, device->n_ports)
                        draft_port(&drafts, device, port);
        if (drafts.n + drafts.n_efa == 0)
                draft_soft(&drafts);
        if (drafts.n + drafts.n_efa == 0)
                return error_set(error, -ENODEV,
                                 "this node has neither an RDMA device nor an Ethernet port");
        if (drafts.out_of_subnets)
                return error_set(
                        error, -EADDRNOTAVAIL,
                        "this node's addresses and routes leave no private subnet free; give each port an address first");

        text = write_file(&drafts, cluster);
        if (args->json)
                print_json(json_pack("{so}", "configuration", json_text(text)));
        else
                fputs(text, stdout);

        if (load_text("the output", text, view.host, &checked, error) < 0)
                log_warning("this needs an edit: %s", error->message);
        else if (!checked->self)
                log_warning("%s", checked->why_no_self);
        return checked ? EXIT_SUCCESS : EXIT_FAILURE;
}

DEFINE_VERB(init) = {
        .name = "init",
        .group = GROUP_CONFIGURE,
        .summary = "Print a configuration for what this node has",
        .description =
                "Prints a configuration with one network for each RDMA port, or with Soft-RoCE if there is none.\n"
                "A link that has an address keeps it; any other gets a free private subnet. What has been\n"
                "tuned on a port, such as PFC and rings, is kept. It writes no file.",
        .options = OPTIONS({ "nodes", "NAMES", "For a cluster of nodes like this one: a,b or 'gpu[1-8]'" },
                           { "profile", "NAME", "With the settings that this workload needs" }),
        .reads_node = true,
        .run = init_run,
};
