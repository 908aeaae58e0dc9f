/* SPDX-License-Identifier: MIT */

#include "share.h"
#include "base/file.h"
#include "base/log.h"
#include "base/paths.h"
#include "bringup/peers-file.h"
#include "host/namespace.h"

#define TABLE_FILE RUN_DIRECTORY "/" TABLE_NAME

/* A table with what it points to. */
typedef struct Draft {
        TableInfo info;
        uint64_t peers;
        Learned learned[NETWORKS_MAX];
        TableFile file;
        FileImage image;
} Draft;

static uint32_t list_own_endpoints(const Table *table, Learned *ret) {
        const Roster *roster = table->roster;
        const Node *self = table->self;
        uint32_t n = 0;

        for (uint32_t i = 0; self && i < self->n_endpoints; i++) {
                const Endpoint *endpoint = &roster->endpoints[self->first_endpoint + i];
                const Rail *rail = table_rail(
                        table, roster_string(roster, roster->networks[endpoint->network].name));

                if (rail)
                        ret[n++] = (Learned){
                                .endpoint = self->first_endpoint + i,
                                .lid = rail->at.port && rail->at.port->lid > 0 ? rail->at.port->lid : -1,
                                .address = rail->at.address.address,
                                .gid = rail->at.gid ? rail->at.gid->gid : endpoint_gid(roster, endpoint),
                        };
        }
        return n;
}

static void draft_encode(Draft *draft, const Table *table, const Outlets *outlets) {
        draft->file = (TableFile){
                .info = &draft->info,
                .outlets = *outlets,
                .peers = draft->peers,
                .learned = draft->learned,
                .n_learned = list_own_endpoints(table, draft->learned),
        };

        draft->info.self = table->self ? table->self - table->roster->nodes : -1;
        table_file_encode(&draft->file, &draft->image);
}

/* Each observation tries again, so only the first failure is logged. Until then there is no table: an old
 * one would hand out a GID index that has moved. */
static bool save(Share *share, const char *path, const FileImage *image) {
        int r = file_replace(path, image->parts, image->n_parts);

        if (r < 0 && !share->failing)
                log_warning_errno(r, "Cannot write %s, so librdmad has no table: %m", path);
        if (r < 0)
                (void) file_remove(TABLE_FILE);

        share->failing = r < 0;
        return r >= 0;
}

static void save_roster(Share *share) {
        FileImage image;

        roster_file_encode(share->roster, &image);

        _cleanup_free_ char *path = xasprintf(RUN_DIRECTORY "/" ROSTER_NAME_FORMAT, image.header.checksum);
        if (save(share, path, &image))
                share->roster_checksum = image.header.checksum;
}

static void save_peers(Share *share, const Peers *peers) {
        FileImage image;

        share->peers_checksum = 0;
        if (!peers || peers->n_presence == 0) {
                share->peers_saved = file_remove(PEERS_FILE) >= 0;
                return;
        }

        peers_file_encode(peers, &share->roster_checksum, &image);
        share->peers_saved = save(share, PEERS_FILE, &image);
        if (share->peers_saved)
                share->peers_checksum = image.header.checksum;
        else
                (void) file_remove(PEERS_FILE);
}

/* Whoever has one mapped keeps it. Whoever is about to open one reads the table again. */
static void remove_old_rosters(const Share *share) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        const char *current = arena_printf(arena, ROSTER_NAME_FORMAT, share->roster_checksum);
        Strings names = directory_list(arena, RUN_DIRECTORY);

        FOREACH(name, names.items, names.n)
                if (startswith(*name, ROSTER_PREFIX) && !streq(*name, current))
                        (void) file_remove(arena_printf(arena, RUN_DIRECTORY "/%s", *name));
}

bool share_prepare(Share *share, const Table *table, const Outlets *outlets) {
        if (share->roster != table->roster) {
                share->roster = table->roster;
                share->roster_checksum = 0;
        }
        if (share->roster_checksum == 0)
                save_roster(share);
        if (share->roster_checksum != 0 && !share->peers_saved)
                save_peers(share, table->peers);

        Draft draft = { .info.roster = share->roster_checksum, .peers = share->peers_checksum };
        draft_encode(&draft, table, outlets);
        return TAKE(share->contents, draft.image.header.checksum) != draft.image.header.checksum;
}

bool share_commit(Share *share, const Table *table, const Outlets *outlets, uint64_t generation) {
        if (share->generation == generation || share->roster_checksum == 0)
                return false;

        Draft draft = {
                .info.generation = generation,
                .info.roster = share->roster_checksum,
                .info.network_namespace = namespace_identify(),
                .peers = share->peers_checksum,
        };
        draft_encode(&draft, table, outlets);
        if (!save(share, TABLE_FILE, &draft.image))
                return false;

        share->generation = generation;
        remove_old_rosters(share);
        return true;
}
