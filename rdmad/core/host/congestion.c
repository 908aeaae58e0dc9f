/* SPDX-License-Identifier: MIT */

#include "host/congestion.h"
#include "base/file.h"
#include "model/keys.h"

/* MLNX_OFED has them beside the netdev, and the kernel's own mlx5 only the DSCP, in debugfs. */
static const char *find_file(const Link *link, const char *name, Arena *arena) {
        const char *ofed = arena_printf(arena, "/sys/class/net/%s/ecn", link->name),
                   *role = startswith(name, "ecn_");

        if (role)
                return arena_printf(arena, "%s/roce_%.2s/enable/%s", ofed, role, strrchr(role, '.') + 1);
        if (attribute_exists(ofed, "."))
                return arena_printf(arena, "%s/roce_np/cnp_dscp", ofed);
        return arena_printf(arena, "/sys/kernel/debug/mlx5/%s/cc_params/np_cnp_dscp", link->pci);
}

static bool observe_value(Host *host, Link *link, const Link *known, const char *name, Arena *arena) {
        const char *value = attribute_read(arena, "", find_file(link, name, arena));

        if (!value && errno == EACCES)
                value = link_value(known, name);
        if (value)
                link_add_value(host, link, arena_strdup(host->arena, name), "%s", value);
        return value;
}

void congestion_observe(Host *host, const Host *earlier) {
        _cleanup_(arena_freep) Arena *arena = arena_new();

        FOREACH(link, host->links, host->n_links) {
                if (!link->pci || link->layer != LAYER_ETHERNET || !link_is_tunable(host, link) ||
                    !observe_value(host, link, earlier ? host_link(earlier, link->name) : NULL, "cnp_dscp",
                                   arena))
                        continue;

                for (int priority = 0; priority < PRIORITIES; priority++)
                        if (!observe_value(host, link, NULL, arena_printf(arena, "ecn_np.%d", priority),
                                           arena) ||
                            !observe_value(host, link, NULL, arena_printf(arena, "ecn_rp.%d", priority),
                                           arena))
                                break;
        }
}

int congestion_set(const Link *link, const char *name, const char *value, Error *error) {
        _cleanup_(arena_freep) Arena *arena = arena_new();
        const char *path = find_file(link, name, arena);
        int r = attribute_write("", path, value);

        return r < 0 ? error_set(error, r, "cannot write %s: %m", path) : 0;
}
