/* SPDX-License-Identifier: MIT */

#include <stdio.h>

#include "tests/unit/planner/generate.h"
#include "tests/unit/planner/kernel.h"

#define N_BONDS 2U
#define N_NETWORKS 4U

/* A port or a bond, with what all the networks on it have to agree on. */
typedef struct Trunk {
        const char *port;
        unsigned nics; /* a bit for each */
        const char *keys;
} Trunk;

typedef struct Draft {
        Dice *dice;
        Arena *arena;
        FILE *f;
        Trunk trunks[N_NICS];
        size_t n_trunks;
        unsigned bonded; /* a bit for each NIC */
} Draft;

#define TEXT(d, ...) arena_printf((d)->arena, __VA_ARGS__)
#define MAYBE(d, n, ...) (one_in((d)->dice, (n)) ? PICK_TEXT((d)->dice, __VA_ARGS__) : "")

#define WITHOUT_RDMA (1U << NIC_PLAIN | 1U << NIC_MANAGED)

/* The texts are drawn one statement at a time, as the order of a call's arguments is the compiler's. */
static void append(Draft *d, const char **text, const char *more) {
        *text = TEXT(d, "%s%s", *text, more);
}

static const char *draw_shared_keys(Draft *d, unsigned mask) {
        const char *keys = mask & 1U << NIC_MANAGED ? " takeover = true;" : MAYBE(d, 8, " takeover = true;");

        if (mask == 1U << NIC_INFINIBAND)
                return TEXT(d, "%s link = 'infiniband';", keys);

        if ((mask & ~WITHOUT_RDMA) == 0) {
                if (one_in(d->dice, 4))
                        return TEXT(d, "%s link = 'ip';", keys);
                append(d, &keys,
                       PICK_TEXT(d->dice, " soft = 'rxe';", " soft = 'rxe'; roce = 'v2';",
                                 " soft = 'siw'; link = 'iwarp';"));
        } else
                append(d, &keys, MAYBE(d, 2, " roce = 'v1';", " roce = 'v2';", " soft = 'rxe';"));

        if (mask & WITHOUT_RDMA)
                append(d, &keys, MAYBE(d, 2, " dscp = 26;", " dscp = 48;"));
        else
                append(d, &keys,
                       MAYBE(d, 2, " dscp = 26;", " dscp = 26; pfc = [3];",
                             " dscp = 48; priority = 2; pfc = [];", " pfc = [3, 4];"));
        return keys;
}

static void add_trunk(Draft *d, const char *port, unsigned mask) {
        d->trunks[d->n_trunks++] = (Trunk){ port, mask, draw_shared_keys(d, mask) };
}

static unsigned draw_members(Draft *d) {
        unsigned mask = one_in(d->dice, 3) ? 1U << NIC_LAG_FIRST | 1U << NIC_LAG_SECOND : 0;

        for (unsigned n = mask ? 0 : 1 + roll(d->dice, 3); n > 0; n--)
                mask |= 1U << roll(d->dice, NIC_MANAGED);
        return mask & ~d->bonded;
}

static void write_bond(Draft *d, const char *name, unsigned mask) {
        const char *mode = PICK_TEXT(d->dice, "'active-backup'", "'balance-xor'", "'802.3ad'",
                                     "'802.3ad'; lacp_rate = 'slow'",
                                     "'802.3ad'; xmit_hash_policy = 'layer2'");

        fprintf(d->f, "  { name = '%s'; mode = %s;%s members = [", name, mode, MAYBE(d, 4, " miimon = 50;"));
        for (unsigned i = 0; i < N_NICS; i++)
                if (mask & 1U << i)
                        fprintf(d->f, "'%s',",
                                PICK_TEXT(d->dice, nics[i].netdev, nics[i].mac,
                                          nics[i].pci ?: nics[i].netdev));
        fputs("]; },\n", d->f);
}

static void write_bonds(Draft *d) {
        fputs("bonds = (\n", d->f);
        for (unsigned i = 0; i < N_BONDS; i++) {
                unsigned mask = one_in(d->dice, 2) ? draw_members(d) : 0;

                if (mask == 0)
                        continue;
                write_bond(d, TEXT(d, "bond%u", i), mask);
                add_trunk(d, TEXT(d, "bond = 'bond%u';", i), mask);
                d->bonded |= mask;
        }
        fputs(");\n", d->f);
}

static void add_ports(Draft *d) {
        for (unsigned i = 0; i < N_NICS; i++) {
                unsigned by = roll(d->dice, 3);
                const Nic *nic = &nics[i];

                if (d->bonded & 1U << i || one_in(d->dice, 3))
                        continue;
                add_trunk(d,
                          by == 0 && nic->pci   ? TEXT(d, "pci = '%s';", nic->pci)
                          : by == 1 && nic->mac ? TEXT(d, "mac = '%s';", nic->mac)
                                                : TEXT(d, "netdev = '%s';", nic->netdev),
                          1U << i);
        }
}

/* Each network of a file has its own block of 16 addresses. */
static void write_addressing(Draft *d, unsigned block, bool may_route) {
        bool ipv6 = one_in(d->dice, 3);
        unsigned subnet = roll(d->dice, 2), host = 16 * block + 2 + roll(d->dice, 2);

        if (ipv6)
                fprintf(d->f, " subnet = 'fd00:%u::/64'; address = 'fd00:%u::%x';", subnet, subnet, host);
        else
                fprintf(d->f, " subnet = '10.%u.0.0/24'; address = '10.%u.0.%u';", subnet, subnet, host);
        if (!may_route || one_in(d->dice, 2))
                return;

        fprintf(d->f, " gateway = '%s';", PICK_TEXT(d->dice, "first", "last"));
        fputs(MAYBE(d, 2, ipv6 ? " prefix = 124;" : " prefix = 28;"), d->f);
        fputs(MAYBE(d, 2, ipv6 ? " routes = ['fd08::/16'];" : " routes = ['10.8.0.0/13', '10.16.0.0/13'];"),
              d->f);
}

static void write_networks(Draft *d) {
        unsigned first_block = roll(d->dice, N_NETWORKS);

        fputs("networks = (\n", d->f);
        for (unsigned i = 0; i < N_NETWORKS && d->n_trunks > 0; i++) {
                const Trunk *trunk = &d->trunks[roll(d->dice, d->n_trunks)];

                if (one_in(d->dice, 4))
                        continue;

                fprintf(d->f, "  { name = 'net%u'; port = { %s };%s", i, trunk->port, trunk->keys);
                write_addressing(d, (first_block + i) % N_NETWORKS, !strstr(trunk->keys, "'v1'"));
                if (trunk->nics == 1U << NIC_INFINIBAND) {
                        fputs(MAYBE(d, 2, " pkey = '0x8001';", " pkey = '0x0002';", " pkey = '0xffff';"),
                              d->f);
                        fputs(MAYBE(d, 2, " mtu = 2044;", " mtu = 4092;"), d->f);
                } else {
                        fputs(MAYBE(d, 2, " vlan = 7;", " vlan = 8;"), d->f);
                        fputs(MAYBE(d, 2, " mtu = 1400;", " mtu = 4200;", " mtu = 9000;"), d->f);
                }
                fputs(" },\n", d->f);
        }
        fputs(");\n", d->f);
}

static void write_system(Draft *d) {
        fputs(MAYBE(d, 3, "memlock = { };\n", "memlock = { limit = '64M'; units = ['slurmd']; };\n",
                    "memlock = { units = ['slurmd', 'worker@']; };\n"),
              d->f);
        fputs(MAYBE(d, 3, "hugepages = ( { size = '2M'; count = 9; } );\n",
                    "hugepages = ( { size = '2M'; count = 4; numa = 'each'; }, { size = '1G'; count = 1; numa = [1]; } );\n"),
              d->f);
        fputs(MAYBE(d, 3, "sysctl = ['vm.swappiness=1'];\n",
                    "sysctl = ['vm.swappiness=60', 'net.ipv4.tcp_rmem=1  2 3'];\n"),
              d->f);
        fputs(MAYBE(d, 6, "modules = ['nvidia-peermem'];\n"), d->f);

        if (!(d->bonded & 1U << NIC_SRIOV) && one_in(d->dice, 4))
                fprintf(d->f, "sriov = ( { port = { pci = '%s'; }; vfs = %u; } );\n", nics[NIC_SRIOV].pci,
                        roll(d->dice, 3));
        if (one_in(d->dice, 3))
                fprintf(d->f, "firmware = ( { match = { pci = '%s'; }; %s } );\n", nics[NIC_RELOADED].pci,
                        PICK_TEXT(d->dice, "devlink = { io_eq_size = 128; };",
                                  "devlink = { io_eq_size = 256; flow_steering_mode = 'smfs'; };",
                                  "devlink = { enable_sriov = true; }; mstconfig = { NUM_OF_VFS = 4; };"));
}

const char *generate_configuration(Dice *dice, Arena *arena) {
        _cleanup_free_ char *text = NULL;
        size_t size;
        Draft d = { dice, arena, .f = must_have(open_memstream(&text, &size)) };

        fputs("version = 1;\n", d.f);
        write_bonds(&d);
        add_ports(&d);
        write_networks(&d);
        write_system(&d);
        fclose(d.f);

        /* Single quotes have spared the backslashes. */
        for (char *p = must_have(text); (p = strchr(p, '\''));)
                *p = '"';
        return arena_strdup(arena, text);
}
