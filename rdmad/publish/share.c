/* SPDX-License-Identifier: MIT */

#include "publish/share.h"
#include "base/file.h"
#include "base/paths.h"
#include "state/peers-file.h"
#include "table/namespace.h"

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

static uint64_t save(Share *share, const char *path, uint64_t contents, const FileImage *image) {
        return upkeep_write(share->upkeep, path, contents, image->parts, image->n_parts);
}

static char *roster_path(uint64_t checksum) {
        return xasprintf(RUN_DIRECTORY "/" ROSTER_NAME_FORMAT, checksum);
}

static void keep_roster(Share *share, const Roster *roster) {
        _cleanup_free_ char *old = roster_path(share->roster_checksum);
        FileImage image;

        if (TAKE(share->roster, roster) == roster && upkeep_holds(old, 0, share->roster_stamp))
                return;

        roster_file_encode(roster, &image);

        _cleanup_free_ char *path = roster_path(image.header.checksum);
        if (image.header.checksum != share->roster_checksum || !upkeep_holds(path, 0, share->roster_stamp))
                share->roster_stamp = save(share, path, 0, &image);
        share->roster_checksum = share->roster_stamp != 0 ? image.header.checksum : 0;
}

static void keep_peers(Share *share, const Peers *peers) {
        FileImage image;

        if (share->peers_saved && upkeep_stamp(PEERS_FILE, 0) == share->peers_stamp)
                return;

        share->peers_checksum = share->peers_stamp = 0;
        if (!peers || peers->n_presence == 0) {
                share->peers_saved = file_remove(PEERS_FILE) >= 0;
                return;
        }

        peers_file_encode(peers, &share->roster_checksum, &image);
        share->peers_stamp = save(share, PEERS_FILE, 0, &image);
        share->peers_saved = share->peers_stamp != 0;
        if (share->peers_saved)
                share->peers_checksum = image.header.checksum;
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
        keep_roster(share, table->roster);

        /* An old table would hand out a GID index that has moved. */
        if (share->roster_checksum == 0)
                (void) file_remove(TABLE_FILE);
        else
                keep_peers(share, table->peers);

        Draft draft = { .info.roster = share->roster_checksum, .peers = share->peers_checksum };
        draft_encode(&draft, table, outlets);
        return TAKE(share->contents, draft.image.header.checksum) != draft.image.header.checksum;
}

bool share_commit(Share *share, const Table *table, const Outlets *outlets, uint64_t generation) {
        if (share->roster_checksum == 0 || upkeep_holds(TABLE_FILE, generation, share->table_stamp))
                return false;

        Draft draft = {
                .info.generation = generation,
                .info.roster = share->roster_checksum,
                .info.network_namespace = namespace_identify(),
                .peers = share->peers_checksum,
        };
        draft_encode(&draft, table, outlets);
        share->table_stamp = save(share, TABLE_FILE, generation, &draft.image);
        if (share->table_stamp == 0)
                return false;

        remove_old_rosters(share);
        return true;
}
