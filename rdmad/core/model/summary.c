/* SPDX-License-Identifier: MIT */

#include <inttypes.h>
#include <link.h>

#include "model/record.h"
#include "model/summary.h"

static const Field network_fields[] = {
        FIELD(SummaryNetwork, name, NAME),
        FIELD(SummaryNetwork, mtu, I32),
        FIELD(SummaryNetwork, link_mtu, I32),
        FIELD_WORD(SummaryNetwork, roce, roce_version_words),
        FIELD(SummaryNetwork, gid_types, TEXT),
        FIELD(SummaryNetwork, traffic_class, I32),
        FIELD(SummaryNetwork, firmware, TEXT),
        FIELD(SummaryNetwork, speed, I32),
        {},
};

static const Field summary_fields[] = {
        FIELD(Summary, node, TEXT),
        FIELD(Summary, configuration, TEXT),
        FIELD(Summary, table, TEXT),
        FIELD(Summary, kernel, TEXT),
        FIELD(Summary, rdma_core, TEXT),
        FIELD(Summary, memlock, I64),
        FIELD(Summary, hugepages, I64),
        FIELD_LIST_OF(Summary, networks, network_fields),
        {},
};

/* Quotes and backslashes are refused, so that a text is as long in JSON as it is here. */
static bool is_plain(char c) {
        return c >= ' ' && c <= '~' && c != '"' && c != '\\';
}

static const char *plain_copy(Arena *arena, const char *text) {
        if (isempty(text))
                return NULL;

        char *copy = arena_strndup(arena, text, strnlen(text, SUMMARY_TEXT_MAX));
        for (char *p = copy; *p; p++)
                if (!is_plain(*p))
                        *p = '?';
        return copy;
}

static const char *gid_types(const Attachment *at) {
        if (at->network->link != LINK_ROCE || !at->port || !at->gid)
                return NULL;

        bool v1 = port_find_gid(at->port, &at->gid->gid, ROCE_V1, at->netdev);
        bool v2 = port_find_gid(at->port, &at->gid->gid, ROCE_V2, at->netdev);
        if (v1 && v2)
                return "v1,v2";
        return v2 ? "v2" : "v1";
}

static SummaryNetwork describe_network(const Host *host, const Attachment *at, const LocalEndpoint *local,
                                       Arena *arena) {
        const Link *link = host_link(host, at->netdev);

        return (SummaryNetwork){
                .name = plain_copy(arena, at->network->name),
                .mtu = local->mtu,
                .link_mtu = link ? (int32_t) MIN(link->mtu, (uint32_t) INT32_MAX) : -1,
                .roce = local->roce,
                .gid_types = gid_types(at),
                .speed = at->port && at->port->state == PORT_ACTIVE ? at->port->rate : -1,
                .traffic_class = local->traffic_class,
                .firmware = plain_copy(arena, at->device ? at->device->firmware : NULL),
        };
}

static int64_t lowest_memlock(const MemlockSpec *memlock, const Host *host) {
        if (!memlock->wanted)
                return -1;

        int64_t lowest = (int64_t) MIN(memlock->limit, (uint64_t) INT64_MAX);
        FOREACH(limit, host->limits, host->n_limits)
                if (limit->memlock >= 0 && strings_contain(&memlock->units, limit->unit))
                        lowest = MIN(lowest, limit->memlock);
        return lowest;
}

static int64_t hugepage_bytes(const Host *host) {
        int64_t total = 0, bytes;

        FOREACH(pool, host->hugepages, host->n_hugepages)
                if (pool->size < 0 || __builtin_mul_overflow(pool->size, pool->count, &bytes) ||
                    __builtin_add_overflow(total, bytes, &total))
                        return -1;
        return total;
}

Summary summary_build(const Spec *spec, const Host *host, const Table *table, const char *configuration,
                      const char *rdma_core, Arena *arena) {
        const Roster *roster = table->roster;
        LocalEndpoints locals = table_resolver(table, host, arena).locals;
        Summary summary = {
                .node = plain_copy(arena, table->self ? roster_string(roster, table->self->name) : NULL),
                .configuration = plain_copy(arena, configuration),
                .table = arena_printf(arena, "%016" PRIx64, roster->digest),
                .kernel = plain_copy(arena, host->kernel),
                .rdma_core = plain_copy(arena, rdma_core),
                .memlock = lowest_memlock(&spec->memlock, host),
                .hugepages = hugepage_bytes(host),
        };

        FOREACH(local, locals.items, locals.n) {
                if (local->network < 0 || summary.n_networks == SUMMARY_NETWORKS_MAX)
                        continue;

                const NetworkStatus *status = table_status(table,
                                                           roster_network_name(roster, local->network));
                SummaryNetwork network = describe_network(host, &status->at, local, arena);

                *ARENA_APPEND(arena, summary.networks, summary.n_networks) = network;
        }
        return summary;
}

static int find_libibverbs(struct dl_phdr_info *info, size_t size, void *userdata) {
        if (!strstr(info->dlpi_name, "/libibverbs.so"))
                return 0;

        *(char **) userdata = realpath(info->dlpi_name, NULL);
        return 1;
}

/* rdma-core has no call that tells its release, but names the file after it: libibverbs.so.1.14.44.0. */
const char *summary_rdma_core(Arena *arena) {
        static const char stem[] = "/libibverbs.so.1.";
        _cleanup_free_ char *path = NULL;

        (void) dl_iterate_phdr(find_libibverbs, &path);

        const char *name = path ? strstr(path, stem) : NULL;
        const char *dot = name ? strchr(name + strlen(stem), '.') : NULL;
        return dot ? plain_copy(arena, dot + 1) : NULL;
}

const SummaryNetwork *summary_network(const Summary *summary, const char *name) {
        return FIND(network, summary->networks, summary->n_networks, strcaseeq(network->name, name));
}

json_t *summary_to_json(const Summary *summary) {
        return record_to_versioned_json(summary_fields, summary, SUMMARY_VERSION);
}

static int check_texts(const Field *fields, const void *record, Error *error) {
        for (const Field *field = fields; field->key; field++) {
                if (field->type != FIELD_NAME && field->type != FIELD_TEXT)
                        continue;

                const char *text = *(const char *const *) ((const char *) record + field->offset);
                for (size_t i = 0; text && text[i]; i++)
                        if (i == SUMMARY_TEXT_MAX || !is_plain(text[i]))
                                return error_set(error, -EBADMSG, "\"%s\" is too long, or not plain text",
                                                 field->key);
        }
        return 0;
}

static int check_summary(const Summary *summary, Error *error) {
        int r = check_texts(summary_fields, summary, error);

        FOREACH(network, summary->networks, summary->n_networks) {
                if (r >= 0)
                        r = check_texts(network_fields, network, error);
                if (r >= 0 && summary_network(summary, network->name) != network)
                        r = error_set(error, -EBADMSG, "network \"%s\" is there twice", network->name);
        }
        return r;
}

int summary_from_json(const json_t *json, Arena *arena, Summary *ret, Error *error) {
        json_int_t version = json_get_number(json, "version");
        Summary summary = {};
        int r;

        if (version < 1)
                return error_set(error, -EBADMSG, "the summary has no version");
        if (version > SUMMARY_VERSION)
                return error_set(error, -EPROTONOSUPPORT, "a summary of version %lld needs a newer rdmad",
                                 (long long) version);
        if (json_array_size(json_object_get(json, "networks")) > SUMMARY_NETWORKS_MAX)
                return error_set(error, -EBADMSG, "the summary has more than %u networks",
                                 SUMMARY_NETWORKS_MAX);

        r = record_from_json(summary_fields, json, arena, &summary, error);
        if (r >= 0)
                r = check_summary(&summary, error);
        if (r < 0)
                return r;

        *ret = summary;
        return 0;
}
